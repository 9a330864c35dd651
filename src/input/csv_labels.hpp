// A table's labels: what they become, and whether they suit the loss and the case's keys.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "input/data_file.hpp"

namespace mirrorflow {

/// 'column "Kind"', or "column 3" without a header.
std::string column_title(const CsvColumn& column);

/// What a training table's labels become. They stay, or else one class is +1 and the rest are −1,
/// or 0 for a loss that is written for 0 and 1. For a loss of classes, each becomes a 1 among
/// zeros.
class LabelMap {
 public:
  using Rows = std::span<const std::size_t>;

  /// `rows` are those with weight. Fills in data.positive and data.negative. Throws InputError.
  LabelMap(const Section& data, const CsvTable& table, const CsvColumn& labels, Rows rows,
           const Loss& loss);

  /// The labels of the training table or of another, of which only those of `rows` count. Throws
  /// InputError for a class that the training table does not have.
  std::vector<double> operator()(const CsvTable& table, CsvColumn labels, Rows rows) const;

  /// In sorted order, for a loss of classes. Otherwise there are none.
  std::vector<std::string> class_names() const;

  /// What the user should know, if anything.
  void describe(std::vector<Message>& notes) const;
  /// The class or the classes that became `label`, as the file has them.
  std::string classes_of(double label) const;

 private:
  void collect(const CsvColumn& labels, Rows rows);
  bool has(double value) const;
  bool within(double a, double b) const;
  Value as_written(double value) const;
  std::string listing() const;
  void sort_classes(const Section& data);
  void choose_positive(const Section& data, const CsvTable& table, const CsvColumn& labels,
                       const Loss& loss);

  std::string title_;
  std::vector<std::string> classes_;  // empty if the labels are numbers
  std::vector<double> values_;        // the different ones, up to one more than `most_classes`
  std::size_t third_row_ = 0;         // where the third of them first stands
  bool one_hot_;
  std::optional<double> positive_;
  double negative_ = -1;  // what the other classes become
};

/// For several labels, or one that is `scaled`. Throws InputError.
void check_plain_labels(const Section& data, const Loss& loss, bool scaled);

/// Those labels, row by row, which are the numbers that they are. Throws InputError.
std::vector<double> plain_labels(const DataFile& file, const std::vector<std::size_t>& rows,
                                 const Loss& loss);

/// Warns if the table has two classes, of which the training rows lack one.
void check_classes(const DataFile& file, const std::vector<std::size_t>& rows,
                   const std::vector<std::size_t>& training, const LabelMap& map,
                   CaseDraft& problem);

}  // namespace mirrorflow
