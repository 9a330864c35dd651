#include "study/predict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "case/table_options.hpp"
#include "case/toml_document.hpp"
#include "field/moments.hpp"
#include "formats/state.hpp"
#include "mirrorflow/error.hpp"
#include "model/catalogue.hpp"
#include "tables/csv_table.hpp"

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
  // Each row has its own prediction, which one more row does not change.
  options.keep_totals = true;
  return options;
}

/// By the names that the inputs had in training, if the file has them. Otherwise all its columns,
/// if they are as many as the inputs, or else those in the positions that the case gave.
std::vector<CsvRequest> find_inputs(const StoredState& stored, const fs::path& file,
                                    const CsvOptions& options) {
  const std::vector<CsvColumn> found = csv_columns(file, options);
  const Json& table = stored.table();
  const bool by_name = !table.is_null() && table.at("features").front().is_string();
  std::vector<CsvRequest> named;
  for (std::size_t d = 0; d < stored.inputs(); ++d) {
    named.push_back({table.is_null() ? fmt::format("x_{}", d + 1)
                                     : table.at("feature_names").at(d).get<std::string>()});
  }
  const auto is_there = [&](const CsvRequest& request) {
    return !request.column.empty() &&
           std::ranges::count(found, request.column, &CsvColumn::name) == 1;
  };
  const bool has_header = std::ranges::any_of(found, [](auto& c) { return !c.name.empty(); });
  // A header without one of the names is left to the reader, which says which it is.
  if (std::ranges::all_of(named, is_there) || (by_name && has_header)) return named;

  std::vector<CsvRequest> placed;
  const auto add = [&](std::size_t position) {
    placed.push_back({std::to_string(position), false, true});
  };
  if (found.size() == stored.inputs()) {
    for (const CsvColumn& column : found) add(column.position + 1);
  } else if (!table.is_null() && !by_name && found.size() > stored.inputs()) {
    for (const Json& position : table.at("features")) add(position);
  } else {
    throw InputError(
        fmt::format("{} has {} column(s), and the unit takes {} input(s). Say which with --set "
                    "data.features=NAME,NAME, or by their positions",
                    file.string(), found.size(), stored.inputs()));
  }
  return placed;
}

/// One row after the other, scaled as the training rows were.
std::vector<double> inputs_in(const CsvTable& rows, const Json& table) {
  const std::size_t size = rows.columns.size();
  std::vector<double> inputs(size * rows.rows());
  for (std::size_t d = 0; d < size; ++d) {
    const bool scaled = table.contains("means");
    const double mean = scaled ? table.at("means").at(d).get<double>() : 0;
    const double deviation = scaled ? table.at("deviations").at(d).get<double>() : 1;
    for (std::size_t row = 0; row < rows.rows(); ++row)
      inputs[row * size + d] = (rows.columns[d].values[row] - mean) / deviation;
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
  return make_unit(section, {}, stored.inputs());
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

void write_predictions(const Prediction& request, const Job& job) {
  require_writable(request, job);
  const StoredState stored(request.folder, request.time, "--time");
  const Shared<Unit> unit = unit_of(stored, request.folder);
  CsvOptions options = read_options(request.overrides);
  if (options.columns.empty()) options.columns = find_inputs(stored, request.data, options);
  if (options.columns.size() != stored.inputs()) {
    throw InputError(fmt::format("data.features names {} column(s), and the unit takes {} input(s)",
                                 options.columns.size(), stored.inputs()));
  }
  const CsvTable rows = read_csv(request.data, options);
  job.console.line(fmt::format("note      {}. Features: {}.", rows.describe_rows(),
                               describe_columns(rows.columns)));

  WeightedSets points = stored.read().points;
  const std::vector<double> inputs = inputs_in(rows, stored.table());
  const std::vector<double> values =
      predictions_of(*unit, {stored.inputs(), inputs}, std::move(points.thetas), points.weights,
                     Communicator::self());
  const auto broken = std::ranges::find_if(values, [](double h) { return !std::isfinite(h); });
  if (broken != values.end()) {
    throw InputError(fmt::format("{}, row {}: the prediction for these inputs is not finite",
                                 rows.file_name, rows.row_numbers[broken - values.begin()]));
  }
  const std::string text = fmt::format("prediction\n{}\n", fmt::join(values, "\n"));
  // A pipe or a device, such as /dev/stdout, must not be replaced by a file.
  if (fs::is_other(job.output)) {
    FileWriter(job.output, FileWriter::append_in_place).write(text);
  } else {
    write_atomically(job.output, text);
  }
  job.console.line(fmt::format("results   {}: {} prediction(s) at t = {:.6g}", job.output.string(),
                               values.size(), stored.time()));
}

}  // namespace

void predict(const Prediction& request, const Job& job) {
  job.ranks.on_root([&] { write_predictions(request, job); });
}

}  // namespace mirrorflow
