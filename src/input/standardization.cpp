#include "input/standardization.hpp"

#include <cmath>

#include "input/csv_labels.hpp"

namespace mirrorflow {
namespace {

/// With more inputs, one note covers the standardisation of all.
constexpr std::size_t most_inputs_noted = 3;

/// The weighted mean and standard deviation of a column, or 0 for that if it is constant.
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

}  // namespace

void standardize(const DataFile& file, const std::vector<std::size_t>& rows,
                 TableDescription& description, std::vector<Message>& notes) {
  std::vector<CsvColumn> constant;
  for (const CsvColumn& feature : std::span(file.table.columns).first(file.inputs)) {
    const auto [mean, deviation] = spread_of(file, feature, rows);
    const std::string title = column_title(feature);
    if (deviation == 0) {
      constant.push_back({feature.name, feature.position, {}, {}});
    } else if (file.inputs <= most_inputs_noted) {
      notes.push_back(
          {"The input from {} is standardised: its mean was {:.10g} and its standard deviation "
           "{:.10g}.",
           title, mean, deviation});
    }
    description.means.push_back(mean);
    description.deviations.push_back(deviation);
  }
  if (!constant.empty()) {
    notes.push_back({"An input that is constant in the training rows becomes 0 in all rows: {}.",
                     describe_columns(constant)});
  }
  if (file.inputs <= most_inputs_noted) return;
  notes.emplace_back("The inputs are standardised. summary.json has their means and deviations.");
}

void standardize_labels(const DataFile& file, const std::vector<std::size_t>& rows,
                        Outputs& outputs, std::vector<Message>& notes) {
  for (const CsvColumn& label : file.label_columns()) {
    const auto [mean, deviation] = spread_of(file, label, rows);
    outputs.means.push_back(mean);
    // A constant label is only shifted, so that the test rows keep their distance from it.
    outputs.deviations.push_back(deviation > 0 ? deviation : 1);
  }
  notes.emplace_back(
      "The labels are standardised, and the risks are in those units. Predictions are in the "
      "file's. "
      "summary.json has the means and deviations.");
}

}  // namespace mirrorflow
