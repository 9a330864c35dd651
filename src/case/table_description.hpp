#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace mirrorflow {

/// How the rows of a table became examples: all that it takes to treat new rows alike.
struct TableDescription {
  struct Column {
    std::string name;          ///< empty if the file has no header
    std::size_t position = 0;  ///< from 1
  };
  std::vector<Column> features;
  bool by_name = true;  ///< false if the case gives any feature by its position
  Column label;
  /// As TOML values: the label that became +1, and those that became −1. Empty if none was changed.
  std::string positive;
  std::vector<std::string> negatives;
  /// An input is (x − mean) / deviation. Empty unless the features were standardised.
  std::vector<double> means;
  std::vector<double> deviations;
  std::size_t training_rows = 0;
  std::size_t test_rows = 0;
};

}  // namespace mirrorflow
