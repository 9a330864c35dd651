#include "input/data_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "input/csv_labels.hpp"
#include "input/input_files.hpp"
#include "input/migration.hpp"
#include "input/table_options.hpp"

namespace mirrorflow {

namespace fs = std::filesystem;

namespace {

/// One label's name may have a comma in it, so only brackets make a list.
std::vector<CsvRequest> requested_labels(const Section& data) {
  const Value& label = data.at("label");
  const bool list =
      label.kind == Value::Kind::array || (label.origin.overridden && label.text.starts_with('['));
  return list ? read_columns(data, "label") : std::vector{read_column(data, "label")};
}

void check_weights(const CsvTable& table, const CsvColumn& weights) {
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (weights.values[row] >= 0) continue;
    throw Refusal(Code::bad_weight, "{}: the weight `value={}` is negative",
                  table.place(row, weights), weights.values[row]);
  }
  if (std::ranges::max(weights.values) == 0)
    throw Refusal(Code::bad_weight, "{} has no row with a positive weight", cited(table.file_name));
}

/// Writes the features that were found into the case: by name where that is unmistakable.
void record_features(const Section& data, const DataFile& file) {
  // A NumPy file has its labels and weights apart from the columns that have names.
  const auto columns =
      std::span(file.table.columns)
          .first(file.table.array_columns > 0 ? file.inputs : file.table.columns.size());
  Value features = Value::array(Names());
  for (const CsvColumn& column : columns.first(file.inputs)) {
    const bool named =
        !column.name.empty() && std::ranges::count(columns, column.name, &CsvColumn::name) == 1;
    features.items.push_back(named ? Value::of(column.name) : Value::of(column.position + 1.0));
  }
  features.origin = data.at("file").origin;
  data.table().set("features", std::move(features));
}

DataFile read_file(const Section& data, const std::string& key, const fs::path& path,
                   const CsvOptions& options, std::size_t labels, InputFiles& files,
                   CaseDraft& problem) {
  DataFile file{files.table(path, options), 0};
  problem.files["data." + key] = path;
  problem.file_hashes["data." + key] = files.hash(path);
  std::vector<CsvColumn>& columns = file.table.columns;
  const auto names = data.has("label") ? requested_labels(data) : std::vector<CsvRequest>();
  file.label_count = is_npz(path) ? file.table.array_labels : labels;
  const auto others = static_cast<long>(file.label_count) + (data.has("weight") ? 1 : 0);
  file.inputs = is_npz(path) ? file.table.array_columns : columns.size() - others;
  if (is_npz(path)) {
    if (!names.empty() && names.size() != file.label_count) {
      data.fail(Code::size_mismatch, "label",
                {"names `labels={}` label(s), but y of {} has {} column(s)", names.size(),
                 cited(path), file.label_count});
    }
    for (std::size_t k = 0; k < names.size(); ++k) columns[file.inputs + k].name = names[k].column;
  } else if (options.other_columns) {
    std::rotate(columns.begin(), columns.begin() + others, columns.end());
  }
  if (file.weighted()) check_weights(file.table, columns.back());
  return file;
}

}  // namespace

std::string label_name(const CsvColumn& column) {
  return column.name.empty() ? std::to_string(column.position + 1) : column.name;
}

DataFile read_training_file(const Section& data, InputFiles& files, CaseDraft& problem) {
  const fs::path path = locate_file(data, files, problem);
  CsvOptions options = read_table_options(data, "data");
  options.other_columns = !data.has("features");
  if (data.has("features")) options.columns = read_columns(data, "features");
  if (is_npz(path)) {
    if (!options.skip_rows.empty()) data.fail("skip_rows", "applies only to a CSV file");
  } else {
    std::vector<CsvRequest> labels = requested_labels(data);
    data.require(!labels.empty(), "label", "a column, or a list of some");
    labels[0].may_name_classes = labels.size() == 1;
    std::ranges::copy(labels, std::back_inserter(options.columns));
    if (data.has("weight")) options.columns.push_back(read_column(data, "weight"));
  }
  DataFile file = read_file(data, "file", path, options,
                            is_npz(path) ? 0 : requested_labels(data).size(), files, problem);
  if (options.other_columns) record_features(data, file);
  if (data.has("weight") && !file.weighted())
    data.fail("weight", "is given, but {} has no array \"weight\"", cited(path));
  const std::span<const CsvColumn> columns = file.table.columns;
  for (const CsvColumn& label : file.label_columns()) {
    if (std::ranges::count(columns.first(file.inputs), label.position, &CsvColumn::position) > 0)
      data.fail(Code::key_conflict, "label",
                {"is {}, which is also among `other=data.features`", column_title(label)});
    if (std::ranges::count(file.label_columns(), label_name(label), label_name) > 1)
      data.fail("label", "has `repeated={}` twice", column_title(label));
  }
  return file;
}

DataFile read_test_file(const Section& data, const DataFile& training, InputFiles& files,
                        CaseDraft& problem) {
  const fs::path path = locate_file(data, files, problem, "test_file");
  CsvOptions options = read_table_options(data, "data", "test_");
  KnownColumns& known = options.like.emplace();
  // A NumPy file has its labels and weights apart from X.
  const std::size_t others =
      is_npz(path) ? 0 : training.label_count + (data.has("weight") && training.weighted() ? 1 : 0);
  for (std::size_t c = 0; c < training.inputs + others; ++c) {
    const CsvColumn& column = training.table.columns[c];
    known.columns.push_back(
        {column.name.empty() && c < training.inputs ? problem.table->features[c].name : column.name,
         column.position, c == training.inputs && training.label_count == 1});
  }
  known.may_stand_alone = is_npz(path);
  known.placeholders = problem.table->placeholders && is_npz(path);
  // Between files of two kinds, no position tells where the labels are.
  if (is_npz(path) && training.table.array_columns > 0) {
    known.fewest = known.most = training.table.width;
  } else if (!is_npz(path) && training.table.array_columns == 0) {
    // Where the case gives positions, other columns may follow them or be left off.
    known.fewest = problem.table->by_name ? training.table.width : 0;
    known.most = problem.table->by_name ? training.table.width : limits::csv_columns;
  }
  DataFile test = read_file(data, "test_file", path, options, training.label_count, files, problem);
  if (test.label_count != training.label_count) {
    data.fail("test_file", "has {} label(s) in a row, and data.file has {}", test.label_count,
              training.label_count);
  }
  return test;
}

Message describe(const DataFile& file) {
  const std::span<const CsvColumn> columns = file.table.columns;
  const auto listed = [&](std::span<const CsvColumn> some) {
    return describe_columns(some, file.table.array_columns > 0);
  };
  Message text("{}. Features: {}. Label: {}.", file.table.describe_rows(),
               listed(columns.first(file.inputs)), listed(file.label_columns()));
  if (!file.weighted()) return text;
  const auto weightless = std::ranges::count(columns.back().values, 0.0);
  return {"{} Weight: {}{}.", text, listed(columns.last(1)),
          weightless > 0 ? fmt::format(", which is 0 in {} of the rows", weightless) : ""};
}

void describe_columns_of(const Section& data, const DataFile& file, TableDescription& description) {
  const std::vector<CsvRequest> requests = read_columns(data, "features");
  const std::string& first = file.table.columns[0].name;
  description.placeholders = file.table.array_columns > 0
                                 ? first.empty()
                                 : has_placeholder_names(file.table.file_name, first);
  description.columns = file.table.width;
  for (std::size_t d = 0; d < file.inputs; ++d) {
    const CsvColumn& column = file.table.columns[d];
    description.features.push_back(
        {description.placeholders ? fmt::format("x_{}", column.position + 1) : column.name,
         column.position + 1});
    if (column.name.empty() || requests[d].typed_as_number) description.by_name = false;
  }
  const CsvColumn& label = file.table.columns[file.inputs];
  description.label = {label.name, file.table.array_columns > 0 ? 0 : label.position + 1};
}

}  // namespace mirrorflow
