// From the columns of CSV files to weighted, labelled examples.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "case/case_sections.hpp"
#include "case/csv_labels.hpp"
#include "case/row_split.hpp"
#include "case/table_options.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

/// With more inputs, one note covers the standardisation of all.
constexpr std::size_t most_inputs_noted = 3;

/// A file's columns: the features, the label, and the weight if there is one.
struct DataFile {
  CsvTable table;
  std::size_t inputs;
  std::vector<double> labels{};

  bool weighted() const { return table.columns.size() > inputs + 1; }
  double weight(std::size_t row) const { return weighted() ? table.columns.back().values[row] : 1; }

  std::vector<std::size_t> rows_with_weight() const {
    std::vector<std::size_t> rows(table.rows());
    std::iota(rows.begin(), rows.end(), 0);
    std::erase_if(rows, [&](std::size_t row) { return weight(row) == 0; });
    return rows;
  }
};

void check_weights(const Section& data, const CsvTable& table, const CsvColumn& weights) {
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (weights.values[row] >= 0) continue;
    throw InputError(fmt::format("{}: the weight {} is negative", table.place(row, weights),
                                 weights.values[row]));
  }
  if (!std::isnormal(std::accumulate(weights.values.begin(), weights.values.end(), 0.0))) {
    data.fail("weight", "must name a column with a positive, finite sum");
  }
}

/// Writes the features that were found into the case: by name where that is unmistakable.
void record_features(const Section& data, const DataFile& file) {
  const std::vector<CsvColumn>& columns = file.table.columns;
  Value features = Value::array(Names());
  for (const CsvColumn& column : std::span(columns).first(file.inputs)) {
    const bool named =
        !column.name.empty() && std::ranges::count(columns, column.name, &CsvColumn::name) == 1;
    features.items.push_back(named ? Value::of(column.name) : Value::of(column.position + 1.0));
  }
  features.origin = data.at("label").origin;
  data.table().set("features", std::move(features));
}

DataFile read_file(const Section& data, const std::string& key, const CaseReaders& readers,
                   Case& problem) {
  CsvOptions options = read_table_options(data, "data", key == "file" ? "" : "test_");
  options.other_columns = !data.has("features");
  if (data.has("features")) options.columns = read_columns(data, "features");
  options.columns.push_back(read_column(data, "label"));
  options.columns.back().may_name_classes = true;
  if (data.has("weight")) options.columns.push_back(read_column(data, "weight"));
  const std::filesystem::path& path = problem.files["data." + key] =
      locate_file(data, problem, key);

  DataFile file{readers.table ? readers.table(path, options) : read_csv(path, options), 0};
  std::vector<CsvColumn>& columns = file.table.columns;
  const long others = data.has("weight") ? 2 : 1;
  file.inputs = columns.size() - others;
  if (options.other_columns) {
    std::rotate(columns.begin(), columns.begin() + others, columns.end());
    record_features(data, file);
  }
  const CsvColumn& label = columns[file.inputs];
  if (std::ranges::count(std::span(columns).first(file.inputs), label.position,
                         &CsvColumn::position) > 0)
    data.fail("label",
              fmt::format("is {}, which is also among data.features", column_title(label)));
  if (file.weighted()) check_weights(data, file.table, columns.back());
  return file;
}

/// A position may mean another column in the test file.
void check_same_columns(const Section& data, const DataFile& training, const DataFile& test) {
  for (std::size_t c = 0; c < test.table.columns.size(); ++c) {
    const auto name_in = [&](const DataFile& file) {
      const std::string& name = file.table.columns[c].name;
      return folded(name.substr(name.starts_with('#') ? 1 : 0));
    };
    if (name_in(training).empty() || name_in(test).empty() || name_in(training) == name_in(test))
      continue;
    data.fail("test_file", fmt::format("has {} where data.file has {}. Give the columns by name",
                                       describe_columns({&test.table.columns[c], 1}),
                                       describe_columns({&training.table.columns[c], 1})));
  }
}

/// The rows and the columns that were used.
std::string describe(const DataFile& file) {
  const std::span<const CsvColumn> columns = file.table.columns;
  std::string text = fmt::format("{}. Features: {}. Label: {}.", file.table.describe_rows(),
                                 describe_columns(columns.first(file.inputs)),
                                 describe_columns(columns.subspan(file.inputs, 1)));
  if (!file.weighted()) return text;
  const auto weightless = std::ranges::count(columns.back().values, 0.0);
  return fmt::format(
      "{} Weight: {}{}.", text, describe_columns(columns.last(1)),
      weightless > 0 ? fmt::format(", which is 0 in {} of the rows", weightless) : "");
}

/// The weighted mean and standard deviation of a feature, or 0 for that if it is constant.
std::pair<double, double> spread_of(const DataFile& file, const CsvColumn& feature,
                                    const std::vector<std::size_t>& rows) {
  const auto average = [&](const auto& term) {
    long double sum = 0;
    long double total = 0;
    for (const std::size_t row : rows) {
      sum += static_cast<long double>(file.weight(row)) * term(feature.values[row]);
      total += file.weight(row);
    }
    return static_cast<double>(sum / total);
  };
  const double mean = average([](double x) { return x; });
  const double deviation = std::sqrt(average([&](double x) { return (x - mean) * (x - mean); }));
  return {mean, std::isnormal(deviation) && deviation > 1e-14 * std::abs(mean) ? deviation : 0};
}

void standardize(const Section& data, const DataFile& file, const std::vector<std::size_t>& rows,
                 TableDescription& description, std::vector<std::string>& notes) {
  for (const CsvColumn& feature : std::span(file.table.columns).first(file.inputs)) {
    const auto [mean, deviation] = spread_of(file, feature, rows);
    const std::string title = column_title(feature);
    if (deviation == 0) {
      if (spread_of(file, feature, file.rows_with_weight()).second == 0)
        data.fail("standardize", fmt::format("cannot scale {}, which is constant", title));
      notes.push_back(fmt::format(
          "The input from {} is constant in the training rows, so it is shifted but not scaled.",
          title));
    } else if (file.inputs <= most_inputs_noted) {
      notes.push_back(fmt::format(
          "The input from {} is standardised: its mean was {:.10g} and its standard deviation "
          "{:.10g}.",
          title, mean, deviation));
    }
    description.means.push_back(mean);
    description.deviations.push_back(deviation == 0 ? 1 : deviation);
  }
  if (file.inputs <= most_inputs_noted) return;
  notes.emplace_back("The inputs are standardised. summary.json has their means and deviations.");
}

Samples samples_of(const DataFile& file, const std::vector<std::size_t>& rows,
                   const TableDescription& description) {
  Samples samples;
  samples.inputs = file.inputs;
  samples.coordinates.reserve(file.inputs * rows.size());
  samples.labels.reserve(rows.size());
  samples.weights.reserve(rows.size());
  for (const std::size_t row : rows) {
    for (std::size_t d = 0; d < file.inputs; ++d) {
      const double x = file.table.columns[d].values[row];
      samples.coordinates.push_back(
          description.means.empty() ? x : (x - description.means[d]) / description.deviations[d]);
    }
    samples.labels.push_back(file.labels[row]);
    samples.weights.push_back(file.weight(row));
  }
  return samples;
}

void set_test_rows(Samples test, TableDescription& description, Model& model) {
  const long double total = std::accumulate(test.weights.begin(), test.weights.end(), 0.0L);
  for (double& weight : test.weights) weight = static_cast<double>(weight / total);
  description.test_rows = test.size();
  model.test = std::make_shared<Samples>(std::move(test));
}

void describe_columns_of(const Section& data, const DataFile& file, TableDescription& description) {
  const std::vector<CsvRequest> requests = read_columns(data, "features");
  for (std::size_t d = 0; d <= file.inputs; ++d) {
    const CsvColumn& column = file.table.columns[d];
    description.label = {column.name, column.position + 1};
    if (d == file.inputs) break;
    description.features.push_back(description.label);
    if (column.name.empty() || requests[d].typed_as_number) description.by_name = false;
  }
}

}  // namespace

Samples read_csv_samples(const Section& data, const CaseReaders& readers, Case& problem) {
  data.either({"test_file"}, {"test_fraction"});
  const bool standardized = data.flag("standardize", false);
  std::vector<std::string>& notes = problem.notes;
  const auto description = std::make_shared<TableDescription>();
  problem.table = description;

  DataFile file = read_file(data, "file", readers, problem);
  describe_columns_of(data, file, *description);
  const CsvColumn& labels = file.table.columns[file.inputs];
  const LabelMap map(data, file.table, labels, problem.model.loss->margin());
  map.describe(*description, notes);
  file.labels = map(file.table, labels);
  problem.model.signed_labels =
      std::ranges::all_of(file.labels, [](double label) { return std::abs(label) == 1; });

  const RowSplit split = split_rows(data, file.rows_with_weight());
  description->training_rows = split.training.size();
  if (standardized) standardize(data, file, split.training, *description, notes);
  notes.push_back(describe(file));
  if (data.has("seed")) {
    notes.push_back(fmt::format(
        "Of those rows, data.seed = {} chooses {} for training{}.", data.text("seed"),
        split.training.size(),
        split.test.empty() ? "" : fmt::format(" and {} for the test", split.test.size())));
  }
  if (!split.test.empty())
    set_test_rows(samples_of(file, split.test, *description), *description, problem.model);
  if (data.has("test_file")) {
    DataFile test = read_file(data, "test_file", readers, problem);
    check_same_columns(data, file, test);
    test.labels = map(test.table, test.table.columns[test.inputs]);
    set_test_rows(samples_of(test, test.rows_with_weight(), *description), *description,
                  problem.model);
    notes.push_back("Test rows from " + describe(test));
  }
  return samples_of(file, split.training, *description);
}

}  // namespace mirrorflow
