// Columns of numbers from a CSV file, as people and spreadsheets save it: see docs/data.md.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "tables/csv_numbers.hpp"

namespace mirrorflow {

struct CsvRequest {
  /// A name in the header or, failing that, a position counted from 1.
  std::string column;
  /// Whether it may hold the names of two classes in place of numbers.
  bool may_name_classes = false;
};

struct CsvOptions {
  /// Empty for every column, as of a plain matrix with or without a header.
  std::vector<CsvRequest> columns;
  DecimalMark decimal = DecimalMark::automatic;
  /// What a message advises when the decimal mark is in doubt.
  std::string decimal_advice = "Save the file with decimal points and no thousands separators";
};

struct CsvColumn {
  std::string name;          ///< empty if there is no header
  std::size_t position = 0;  ///< from 0
  std::vector<double> values;
  /// If there are any, `values` are indices into them.
  std::vector<std::string> classes;
};

struct CsvTable {
  std::string file_name;
  std::vector<CsvColumn> columns;        ///< in the order of the request
  std::vector<std::size_t> row_numbers;  ///< of each row in the file

  std::size_t rows() const { return row_numbers.size(); }
  /// The file, row and column of a value, for a message.
  std::string place(std::size_t row, const CsvColumn& column) const;
};

/// The index of `name` in any letter case, or the number of classes if it is not among them.
std::size_t find_class(const std::vector<std::string>& classes, std::string_view name);

/// The table has at least one row, and every value is finite. Throws InputError.
CsvTable read_csv(const std::filesystem::path& path, const CsvOptions& options = {});

}  // namespace mirrorflow
