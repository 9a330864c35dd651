#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace mirrorflow {

/// Where the table lies in a CSV file.
struct CsvLayout {
  char separator = ',';
  std::vector<std::string> header;  ///< empty if there is none
  std::size_t first_row = 1;        ///< rows before it are the title and the header
  std::size_t width = 0;
};

/// From the start of a file. The header is the row that has all of `names`. Failing that, it is the
/// row above the first that has numbers.
CsvLayout find_csv_layout(const std::string& start, const std::string& file_name,
                          const std::vector<std::string>& names);

/// The positions at which `header` has `name`: exactly, or else apart from letter case and spaces.
std::vector<std::size_t> find_csv_column(const std::vector<std::string>& header,
                                         std::string_view name);

}  // namespace mirrorflow
