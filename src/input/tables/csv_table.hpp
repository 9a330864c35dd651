// Columns of numbers from a CSV file, as people and spreadsheets save it: see docs/case-file.md.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "input/tables/csv_options.hpp"

namespace mirrorflow {

inline constexpr std::size_t most_classes = 1000;

struct CsvColumn {
  std::string name;          ///< empty if there is no header
  std::size_t position = 0;  ///< from 0
  std::vector<double> values;
  /// If there are any, `values` are indices into them.
  std::vector<std::string> classes;

  /// Adds a row of that class, in any letter case. False if it is one more than `most_classes`.
  bool add_class(std::string_view word);
};

/// What is counted as a table is read.
struct TableCounts {
  std::size_t header_row = 0;  ///< zero if there is none
  std::size_t width = 0;       ///< the file's columns, read or not
  /// Of a NumPy file: how many of the columns come from X, and then from y. Any weight is last.
  std::size_t array_columns = 0;
  std::size_t array_labels = 0;
  /// The rows below the header that were left out.
  std::size_t comments = 0;
  std::size_t skipped = 0;
  std::size_t incomplete = 0;
  std::size_t empty_lines = 0;  ///< counted only where every row gets an answer
};

struct CsvTable : TableCounts {
  std::string file_name;
  std::vector<CsvColumn> columns;        ///< in the order of the request
  std::vector<std::size_t> row_numbers;  ///< of each row in the file

  std::size_t rows() const { return row_numbers.size(); }
  /// The file, row and column of a value, for a message.
  Message place(std::size_t row, const CsvColumn& column) const;
  /// "d.csv: read 8 rows, from row 2 to row 9, below the header in row 1", and what was left out.
  Message describe_rows() const;

  // These refusals are the same for every kind of file.
  [[noreturn]] void refuse_missing(std::size_t row, const CsvColumn& column, std::string_view text,
                                   const CsvOptions& options) const;
  void require_rows() const;
};

/// 'column 2 ("Mass")', or a list of such. A long list loses its middle.
std::string describe_columns(std::span<const CsvColumn> columns, bool of_array = false);

/// The index of `name` in any letter case, or the number of classes if it is not among them.
std::size_t find_class(const std::vector<std::string>& classes, std::string_view name);

bool is_npz(const std::filesystem::path& path);

/// The table has at least one row, and every value is finite. Both throw InputError. In a NumPy
/// file, the columns that `options` asks for are those of X.
CsvTable read_npz(const std::filesystem::path& path, CsvOptions options);
CsvTable read_csv(const std::filesystem::path& path, CsvOptions options = {});
inline CsvTable read_table(const std::filesystem::path& path, const CsvOptions& options) {
  return (is_npz(path) ? read_npz : read_csv)(path, options);
}
/// The same for the columns of a program's array, which has these names or none. It has no labels.
CsvTable table_of_array(const std::vector<std::string>& names,
                        std::vector<std::vector<double>> columns, CsvOptions options);

}  // namespace mirrorflow
