#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "input/tables/csv_options.hpp"

namespace mirrorflow {

/// Where the table lies in a CSV file.
struct CsvLayout {
  char separator = ',';
  std::vector<std::string> header;  ///< empty if there is none. An index has an empty name
  std::size_t header_row = 0;
  std::size_t first_row = 1;  ///< rows before it are the title and the header
  std::size_t width = 0;
  /// Whether the header has no field for the first column, as R's write.table saves it.
  bool row_names = false;
  bool of_array = false;  ///< whether it stands for an array with these names, which has no index

  /// pandas and R write the row numbers as a first column without a name.
  bool has_index() const {
    return row_names || (!of_array && !header.empty() && header[0].empty());
  }
};

/// From the start of a file: its layout, and the columns to read. The header is the row that has
/// all the requested names. Without names, it is the row above the first that has numbers. Throws
/// InputError if that is in doubt.
std::pair<CsvLayout, std::vector<std::size_t>> find_csv_table(const std::string& start,
                                                              CsvOptions& options);

/// The positions from 0 of the columns to read, in the order of `options`. Throws InputError.
std::vector<std::size_t> find_csv_columns(const CsvLayout& layout, const CsvOptions& options);

/// The same in an array. Those of `options.like` are found by name if both tables have names, and
/// by position if one has none.
std::vector<std::size_t> find_array_columns(const CsvLayout& layout, CsvOptions& options);

/// Throws the Refusal of a name that the header lacks.
[[noreturn]] void no_such_column(const CsvLayout& layout, const std::string& name,
                                 const CsvOptions& options);

}  // namespace mirrorflow
