#include "study/predict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "input/table_options.hpp"
#include "input/toml_document.hpp"
#include "model/catalogue.hpp"
#include "output/prediction_frame.hpp"
#include "velocity/moments.hpp"

namespace mirrorflow {
namespace {

namespace fs = std::filesystem;

CsvOptions read_options(const std::vector<std::string>& overrides) {
  Value tree = read_document("", "the overrides", overrides);
  const Section document(tree, "");
  document.allow({"data"});
  const Section data = document.section("data");
  data.allow({"features", "decimal", "header", "row_names", "comments", "ragged", "skip_rows",
              "keep_rows"});
  CsvOptions options = read_table_options(data, "data");
  if (data.has("features")) options.columns = read_columns(data, "features");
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

Shared<Unit> unit_of(const StoredState& stored, const fs::path& folder) {
  if (stored.inputs() == 0)
    throw Refusal(Code::no_results, "the case in {} has no data, and so no prediction",
                  cited(folder));
  Value table = parse_toml(stored.part("unit"), stored.file().string());
  const Section section(table, "unit");
  const std::string type = section.text("type");
  if (std::ranges::none_of(unit_types(), [&](const auto& entry) { return entry.name == type; })) {
    throw Refusal(Code::unsupported,
                  "the unit \"{}\" of {} is a program's own, and is not known here", excerpt(type),
                  cited(folder));
  }
  return make_unit(section, {}, {stored.inputs(), stored.outputs().size(), stored.parameters()});
}

/// A sum that would take some 20 ms is tried in single precision, and kept if rows from all over
/// the table agree with their sums in double.
std::vector<double> sums(const Unit& unit, Inputs inputs, const WeightedSets& points,
                         bool allows_single) {
  constexpr std::size_t samples = 64;
  const auto at = [&](Inputs some, bool single) {
    return predictions_of(unit, some, points.thetas, points.weights, Communicator::self(), single);
  };
  const double products = 1.0 * inputs.size() * points.weights.size() * (unit.inputs() + 30);
  if (!allows_single || inputs.size() < 50 * samples || products < 1e9) return at(inputs, false);
  std::vector<double> quick = at(inputs, true);
  double size = 0;
  double gap = 0;
  for (std::size_t row = 0; row < inputs.size(); row += inputs.size() / samples) {
    const std::vector<double> exact = at(inputs.part(row, 1), false);
    for (std::size_t k = 0; k < exact.size(); ++k) {
      size += std::abs(exact[k]);
      gap += std::abs(exact[k] - quick[row * exact.size() + k]);
    }
  }
  const bool finite = std::ranges::all_of(quick, [](double h) { return std::isfinite(h); });
  return finite && gap <= 1e-6 * size ? quick : at(inputs, false);
}

void require_writable(const fs::path& data, const Job& job) {
  const Message name = cited(job.output);
  std::error_code error;
  if (fs::is_directory(job.output, error))
    throw Refusal(Code::in_the_way,
                  "`-o {}` is a folder, and must name a file such as predictions.csv", name);
  if (!fs::is_directory(fs::absolute(job.output).parent_path(), error))
    throw Refusal(Code::unwritable, "cannot write {}: its folder does not exist", name);
  if (!fs::is_regular_file(job.output, error)) return;
  if (fs::equivalent(job.output, data, error))
    throw Refusal(Code::input_at_risk, "`-o {}` is the file that `--data` names:\nchoose another",
                  name);
  if (job.existing != Existing::overwrite)
    throw Refusal(Code::folder_taken,
                  "{} already exists:\nuse `--overwrite` to replace it, or another `-o`", name);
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

}  // namespace

Predictor::Predictor(const fs::path& folder, std::optional<double> time)
    : stored_(folder, time, "--time"),
      unit_(unit_of(stored_, folder)),
      table_(stored_.table()),
      outputs_(stored_.outputs()),
      points_(stored_.read().points) {}

CsvOptions Predictor::for_features(CsvOptions options) const {
  if (!options.columns.empty() && options.columns.size() != unit_->inputs()) {
    throw Refusal(
        Code::size_mismatch,
        "`data.features` names `columns={}` column(s), and the unit takes `inputs={}` input(s)",
        options.columns.size(), unit_->inputs());
  }
  options.like = features_of(table_, outputs_);
  options.every_row = true;
  return options;
}

std::vector<double> Predictor::operator()(const CsvTable& rows) const {
  const std::size_t size = rows.columns.size();
  std::vector<double> inputs(size * rows.rows());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    for (std::size_t d = 0; d < size; ++d)
      inputs[row * size + d] = table_.input(d, rows.columns[d].values[row]);
  }
  std::vector<double> values =
      outputs_.in_file_units(sums(*unit_, {size, inputs}, points_, stored_.allows_single()));
  const auto broken = std::ranges::find_if(values, [](double h) { return !std::isfinite(h); });
  if (broken == values.end()) return values;
  throw Refusal(
      Code::undefined_value, "{}, row `row={}`: the prediction for these inputs is not finite",
      cited(rows.file_name), rows.row_numbers[(broken - values.begin()) / outputs_.size()]);
}

void predict(const fs::path& folder, std::optional<double> time, const fs::path& data,
             const std::vector<std::string>& overrides, const Job& job) {
  require_writable(data, job);
  const Predictor predictor(folder, time);
  const CsvTable rows = read_table(data, predictor.for_features(read_options(overrides)));
  job.console.note({"{}. Features: {}.", rows.describe_rows(), describe_columns(rows.columns)});
  const std::string text = table_text(predictor.outputs(), predictor(rows));
  // A pipe or a device, such as /dev/stdout, must not be replaced by a file.
  if (fs::is_other(job.output)) {
    FileWriter(job.output, FileWriter::append_in_place).write(text);
  } else {
    write_atomically(job.output, text);
  }
  job.console.line(fmt::format("results   {}: {} prediction(s) at t = {:.6g}", job.output.string(),
                               rows.rows(), predictor.time()));
}

}  // namespace mirrorflow
