#pragma once

#include <optional>
#include <string>
#include <vector>

#include "case/table_description.hpp"
#include "core/section.hpp"
#include "tables/csv_table.hpp"

namespace mirrorflow {

/// 'column "Kind"', or "column 3" without a header.
std::string column_title(const CsvColumn& column);

/// What a training table's labels become: they stay, or one class is +1 and the rest −1.
class LabelMap {
 public:
  /// `margin` says whether the loss needs −1 and +1. Fills in data.positive. Throws InputError.
  LabelMap(const Section& data, const CsvTable& table, const CsvColumn& labels, bool margin);

  /// The labels of the training table or of another. Throws InputError for a class that the
  /// training table does not have.
  std::vector<double> operator()(const CsvTable& table, CsvColumn labels) const;

  void describe(TableDescription& description, std::vector<std::string>& notes) const;

 private:
  bool has(double value) const;
  bool within(double a, double b) const;
  Value as_written(double value) const;
  std::string listing() const;
  void choose_positive(const Section& data, const CsvTable& table, const CsvColumn& labels,
                       bool margin);

  std::string title_;
  std::vector<std::string> classes_;  // empty if the labels are numbers
  std::vector<double> values_;        // the different ones, up to one more than `most_classes`
  std::size_t third_row_ = 0;         // where the third of them first stands
  std::optional<double> positive_;
};

}  // namespace mirrorflow
