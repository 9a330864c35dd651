// From the columns of a CSV file to weighted, labelled examples.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "case/case_sections.hpp"
#include "case/table_options.hpp"
#include "mirrorflow/error.hpp"
#include "tables/csv_table.hpp"

namespace mirrorflow {
namespace {

std::string title(const CsvColumn& column) {
  return column.name.empty() ? fmt::format("column {}", column.position + 1)
                             : fmt::format("column \"{}\"", column.name);
}

/// The first three different values of a column, and the row of the last of them.
struct Distinct {
  std::vector<double> values;
  std::size_t last_row = 0;

  explicit Distinct(const std::vector<double>& column) {
    for (std::size_t row = 0; row < column.size() && values.size() < 3; ++row) {
      if (has(column[row])) continue;
      values.push_back(column[row]);
      last_row = row;
    }
  }
  bool has(double value) const { return std::count(values.begin(), values.end(), value) > 0; }
  bool within(double a, double b) const { return has(a) + has(b) == values.size(); }
};

/// A word that plainly means "yes", or else the later of the two in the alphabet.
std::size_t default_positive(const std::vector<std::string>& classes) {
  for (const char* word : {"yes", "true", "positive", "pos", "+"}) {
    if (const std::size_t index = find_class(classes, word); index < classes.size()) return index;
  }
  return classes.size() == 2 && folded(classes[1]) > folded(classes[0]) ? 1 : 0;
}

/// The value in the label column that becomes +1, or none if the labels stay as they are.
std::optional<double> positive_label(const Section& data, const CsvTable& table,
                                     const CsvColumn& labels, const Distinct& distinct,
                                     bool margin) {
  if (!data.has("positive") && !labels.classes.empty()) {
    if (labels.classes.size() == 1) {
      data.fail("positive", fmt::format("is needed: every label is \"{}\"", labels.classes[0]));
    }
    return default_positive(labels.classes);
  }
  if (!data.has("positive") && (!margin || distinct.within(-1, 1))) return std::nullopt;
  if (distinct.values.size() > 2) {
    throw InputError(fmt::format(
        "{}: the label {} is a third value, after {} and {}, but {} needs two classes. For "
        "regression, use the \"squared\" or \"huber\" loss without data.positive",
        table.place(distinct.last_row, labels), distinct.values[2], distinct.values[0],
        distinct.values[1], margin ? "a loss of the margin" : "data.positive"));
  }
  if (!data.has("positive")) {
    if (distinct.within(0, 1)) return 1;
    data.fail("label", fmt::format("has the values {}, but the loss needs -1 and 1. Set "
                                   "data.positive to the value that stands for +1",
                                   fmt::join(distinct.values, " and ")));
  }
  const std::string typed = data.text("positive");
  const std::optional<double> positive =
      labels.classes.empty() ? to_number(typed) : find_class(labels.classes, trimmed(typed));
  data.require(positive && distinct.has(*positive), "positive",
               labels.classes.empty()
                   ? fmt::format("one of the labels ({})", fmt::join(distinct.values, ", "))
                   : fmt::format("one of the labels ({})", fmt::join(labels.classes, ", ")));
  return positive;
}

void map_labels(const Section& data, const CsvTable& table, CsvColumn& labels, bool margin,
                std::vector<std::string>& notes) {
  const Distinct distinct(labels.values);
  const std::optional<double> positive = positive_label(data, table, labels, distinct, margin);
  if (!positive) {
    if (distinct.values.size() == 2 && distinct.within(0, 1)) {
      notes.push_back(
          fmt::format("The labels 0 and 1 in {} are used as they are. Set "
                      "data.positive = 1 to make them -1 and +1.",
                      title(labels)));
    }
    return;
  }
  const auto as_written = [&](double value) {
    return labels.classes.empty() ? Value::of(value)
                                  : Value::of(labels.classes[static_cast<std::size_t>(value)]);
  };
  std::string mapping = as_written(*positive).toml() + " is +1";
  for (const double value : distinct.values) {
    if (value != *positive) mapping += " and " + as_written(value).toml() + " is -1";
  }
  notes.push_back(fmt::format("Labels in {}: {}. data.positive chooses the class that is +1.",
                              title(labels), mapping));
  data.table().set("positive", as_written(*positive));
  for (double& label : labels.values) label = label == *positive ? 1 : -1;
}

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

/// To weighted mean 0 and weighted variance 1.
void standardize(const Section& data, CsvColumn& feature, const std::vector<double>& weights,
                 std::vector<std::string>& notes) {
  const auto average = [&](const auto& term) {
    long double sum = 0;
    long double total = 0;
    for (std::size_t row = 0; row < weights.size(); ++row) {
      sum += static_cast<long double>(weights[row]) * term(feature.values[row]);
      total += weights[row];
    }
    return static_cast<double>(sum / total);
  };
  const double mean = average([](double x) { return x; });
  const double deviation = std::sqrt(average([&](double x) { return (x - mean) * (x - mean); }));
  if (!std::isnormal(deviation) || deviation <= 1e-14 * std::abs(mean)) {
    data.fail("standardize", fmt::format("cannot scale {}, which is constant", title(feature)));
  }
  for (double& x : feature.values) x = (x - mean) / deviation;
  notes.push_back(
      fmt::format("The input from {} is standardised: its mean was {:.10g} and its "
                  "standard deviation {:.10g}.",
                  title(feature), mean, deviation));
}

void check_label_is_no_feature(const Section& data, const CsvTable& table, std::size_t inputs) {
  const CsvColumn& label = table.columns[inputs];
  for (std::size_t d = 0; d < inputs; ++d) {
    if (table.columns[d].position != label.position) continue;
    data.fail("label", fmt::format("is {}, which is also among data.features", title(label)));
  }
}

/// The rows and the columns that were used.
std::string describe(const Section& data, const CsvTable& table, std::size_t inputs) {
  const std::span<const CsvColumn> columns = table.columns;
  std::string text = fmt::format("{}. Features: {}. Label: {}.", table.describe_rows(),
                                 describe_columns(columns.first(inputs)),
                                 describe_columns(columns.subspan(inputs, 1)));
  if (!data.has("weight")) return text;
  const auto weightless = std::ranges::count(columns.back().values, 0.0);
  return fmt::format(
      "{} Weight: {}{}.", text, describe_columns(columns.last(1)),
      weightless > 0 ? fmt::format(", which is 0 in {} of the rows", weightless) : "");
}

}  // namespace

Samples read_csv_samples(const Section& data, const Loss& loss, Case& problem) {
  CsvOptions options = read_table_options(data, "data");
  options.columns = read_columns(data, "features");
  const std::size_t inputs = options.columns.size();
  options.columns.push_back(read_column(data, "label"));
  options.columns.back().may_name_classes = true;
  if (data.has("weight")) options.columns.push_back(read_column(data, "weight"));
  const bool standardized = data.flag("standardize", false);
  const std::filesystem::path path = locate_file(data, problem);
  problem.files["data.file"] = path;

  CsvTable table = read_csv(path, options);
  check_label_is_no_feature(data, table, inputs);
  const std::string description = describe(data, table, inputs);
  map_labels(data, table, table.columns[inputs], loss.margin(), problem.notes);
  if (data.has("weight")) check_weights(data, table, table.columns.back());
  const std::vector<double> weights = data.has("weight") ? std::move(table.columns.back().values)
                                                         : std::vector<double>(table.rows(), 1);
  for (std::size_t d = 0; standardized && d < inputs; ++d) {
    standardize(data, table.columns[d], weights, problem.notes);
  }
  problem.notes.push_back(description);

  Samples samples;
  samples.inputs = inputs;
  samples.coordinates.reserve(inputs * table.rows());
  samples.labels.reserve(table.rows());
  samples.weights.reserve(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (weights[row] == 0) continue;
    for (std::size_t d = 0; d < inputs; ++d) {
      samples.coordinates.push_back(table.columns[d].values[row]);
    }
    samples.labels.push_back(table.columns[inputs].values[row]);
    samples.weights.push_back(weights[row]);
  }
  return samples;
}

}  // namespace mirrorflow
