#include "study/predict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "input/table_options.hpp"
#include "input/tables/csv_table.hpp"
#include "input/toml_document.hpp"
#include "mirrorflow/error.hpp"
#include "model/catalogue.hpp"
#include "output/prediction_frame.hpp"
#include "output/state.hpp"
#include "velocity/moments.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

CsvOptions read_options(const std::vector<std::string>& overrides) {
  Value tree;
  for (const std::string& assignment : overrides) apply_override(tree, assignment);
  const Section document(tree, "");
  document.allow({"data"});
  const Section data = document.section("data");
  data.allow({"features", "decimal", "header", "row_names", "comments", "ragged", "skip_rows",
              "keep_rows"});
  CsvOptions options = read_table_options(data, "data");
  if (data.has("features")) options.columns = read_columns(data, "features");
  options.every_row = true;
  return options;
}

KnownColumns features_of(const TableDescription& table, const Outputs& outputs) {
  KnownColumns known{.columns = {},
                     .placeholders = table.placeholders,
                     .fewest = table.columns,
                     .most = table.columns,
                     .only_beside_empty = table.by_name,
                     .may_stand_alone = true};
  bool label_last = true;
  for (const auto& [name, position] : table.features) {
    known.columns.push_back({name, position - 1});
    label_last = label_last && position < table.label.position;
  }
  if (table.by_name) return known;
  if (label_last && table.columns > 0)
    known.fewest -= outputs.classes ? 1 : outputs.size();  // labels may be left off
  if (table.columns == 0) {
    known.fewest = known.columns.size();
    known.most = limits::csv_columns;
  }
  return known;
}

/// One row after the other, scaled as the training rows were.
std::vector<double> inputs_in(const CsvTable& rows, const TableDescription& table) {
  const std::size_t size = rows.columns.size();
  std::vector<double> inputs(size * rows.rows());
  for (std::size_t d = 0; d < size; ++d) {
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      const double x = rows.columns[d].values[row];
      inputs[row * size + d] =
          table.means.empty() ? x : standardized(x, table.means.at(d), table.deviations.at(d));
    }
  }
  return inputs;
}

Shared<Unit> unit_of(const StoredState& stored, const fs::path& folder) {
  if (stored.inputs() == 0)
    throw InputError("the case in " + folder.string() + " has no data, and so no prediction");
  Value table = parse_toml(stored.part("unit"), stored.file().string());
  const Section section(table, "unit");
  const std::string type = section.text("type");
  if (std::ranges::none_of(unit_types(), [&](const auto& entry) { return entry.name == type; })) {
    throw InputError(fmt::format("the unit \"{}\" of {} is a program's own, and is not known here",
                                 excerpt(type), folder.string()));
  }
  return make_unit(section, {}, {stored.inputs(), stored.outputs().size(), stored.parameters()});
}

void require_writable(const Prediction& request, const Job& job) {
  const std::string name = job.output.string();
  std::error_code error;
  if (fs::is_directory(job.output, error))
    throw InputError("-o " + name + " is a folder, and must name a file such as predictions.csv");
  if (!fs::is_directory(fs::absolute(job.output).parent_path(), error))
    throw InputError("cannot write " + name + ": its folder does not exist");
  if (!fs::is_regular_file(job.output, error)) return;
  if (fs::equivalent(job.output, request.data, error))
    throw InputError("-o " + name + " is the file that --data names: choose another");
  if (job.existing != Existing::overwrite)
    throw InputError(name + " already exists: use --overwrite to replace it, or another -o");
}

std::string table_text(const Outputs& outputs, std::span<const double> values) {
  std::string text = fmt::format("{}{}\n", fmt::join(csv_header(outputs, "prediction"), ","),
                                 outputs.classes ? ",class" : "");
  for (std::size_t first = 0; first < values.size(); first += outputs.size()) {
    const std::span<const double> row = values.subspan(first, outputs.size());
    fmt::format_to(std::back_inserter(text), "{}{}\n", fmt::join(row, ","),
                   outputs.classes ? ',' + csv_class(outputs, row) : "");
  }
  return text;
}

void write_predictions(const Prediction& request, const Job& job) {
  require_writable(request, job);
  const StoredState stored(request.folder, request.time, "--time");
  const Shared<Unit> unit = unit_of(stored, request.folder);
  CsvOptions options = read_options(request.overrides);
  const TableDescription table = stored.table();
  options.like = features_of(table, stored.outputs());
  if (!options.columns.empty() && options.columns.size() != stored.inputs()) {
    throw InputError(fmt::format("data.features names {} column(s), and the unit takes {} input(s)",
                                 options.columns.size(), stored.inputs()));
  }
  const CsvTable rows = (is_npz(request.data) ? read_npz : read_csv)(request.data, options);
  job.console.note(
      fmt::format("{}. Features: {}.", rows.describe_rows(), describe_columns(rows.columns)));

  const WeightedSets points = stored.read().points;
  const std::vector<double> inputs = inputs_in(rows, table);
  const Outputs outputs = stored.outputs();
  const std::vector<double> values = outputs.in_file_units(predictions_of(
      *unit, {stored.inputs(), inputs}, points.thetas, points.weights, Communicator::self()));
  const auto broken = std::ranges::find_if(values, [](double h) { return !std::isfinite(h); });
  if (broken != values.end()) {
    throw InputError(fmt::format("{}, row {}: the prediction for these inputs is not finite",
                                 rows.file_name,
                                 rows.row_numbers[(broken - values.begin()) / outputs.size()]));
  }
  const std::string text = table_text(outputs, values);
  // A pipe or a device, such as /dev/stdout, must not be replaced by a file.
  if (fs::is_other(job.output)) {
    FileWriter(job.output, FileWriter::append_in_place).write(text);
  } else {
    write_atomically(job.output, text);
  }
  job.console.line(fmt::format("results   {}: {} prediction(s) at t = {:.6g}", job.output.string(),
                               rows.rows(), stored.time()));
}

}  // namespace

void predict(const Prediction& request, const Job& job) {
  job.ranks.on_root([&] { write_predictions(request, job); });
}

}  // namespace mirrorflow
