// CSV text split into rows of fields, as in RFC 4180.
#pragma once

#include <cstddef>
#include <functional>
#include <istream>
#include <string>
#include <string_view>
#include <vector>

#include "core/message.hpp"

namespace mirrorflow {

struct CsvRow {
  std::size_t number = 1;           ///< blank rows included, as a spreadsheet counts
  std::vector<std::string> fields;  ///< trimmed, and without the empty ones at the end
  std::size_t count = 0;            ///< of the fields, with the empty ones at the end
  std::string text;                 ///< as in the file, with any line breaks in quotes

  /// Empty beyond the end of the row.
  std::string_view field(std::size_t position) const {
    return position < fields.size() ? std::string_view(fields[position]) : "";
  }
  /// Whether it may be a comment. A spreadsheet's errors, such as #N/A and #DIV/0!, are none.
  bool starts_with_hash() const;
};

/// Calls `visit` for each row, of which a blank one has no fields. A space as the separator stands
/// for any run of spaces and tabs. Returns false if the text ends inside quotes. `name` is what
/// messages call the text.
bool for_each_csv_row(std::istream& text, const Message& name, char separator,
                      const std::function<void(const CsvRow&)>& visit);

}  // namespace mirrorflow
