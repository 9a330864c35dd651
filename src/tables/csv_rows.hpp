// CSV text split into rows of fields, by libcsv.
#pragma once

#include <cstddef>
#include <functional>
#include <istream>
#include <span>
#include <string>
#include <string_view>

namespace mirrorflow {

struct CsvRow {
  std::size_t number;                   ///< from 1, blank rows included, as a spreadsheet counts
  std::span<const std::string> fields;  ///< trimmed, and without the empty ones at the end
};

/// Calls `visit` for each row that is not blank. A space as the separator stands for any run of
/// spaces. Returns false if the text ends inside quotes. `name` is what messages call the text.
bool for_each_csv_row(std::istream& text, const std::string& name, char separator,
                      const std::function<void(const CsvRow&)>& visit);

}  // namespace mirrorflow
