#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace mirrorflow {

/// How the rows of a table became examples: all that it takes to treat new rows alike.
struct TableDescription {
  struct Column {
    std::string name;          ///< empty if the file has no header
    std::size_t position = 0;  ///< from 1, or 0 for an array of its own
  };
  std::vector<Column> features;
  bool by_name = true;        ///< false if the case gives any feature by its position
  bool placeholders = false;  ///< whether the features' names stand for none
  Column label;               ///< the first
  std::size_t columns = 0;    ///< of the file, used or not
  /// Empty unless the features were standardised.
  std::vector<double> means;
  std::vector<double> deviations;
  std::size_t training_rows = 0;
  std::size_t test_rows = 0;

  /// The unit's input for a value of a feature. One that is constant in the training rows has the
  /// deviation 0, and becomes 0 in all rows.
  double input(std::size_t feature, double x) const {
    if (means.empty()) return x;
    return deviations.at(feature) == 0 ? 0 : (x - means.at(feature)) / deviations[feature];
  }
};

}  // namespace mirrorflow
