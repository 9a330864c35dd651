#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tables/csv_numbers.hpp"

namespace mirrorflow {

struct CsvRequest {
  /// A name in the header or, failing that, a position counted from 1.
  std::string column;
  /// Whether it may hold the names of classes in place of numbers.
  bool may_name_classes = false;
  /// Whether it was typed as a number, which is a position even if the header consists of numbers.
  bool typed_as_number = false;
};

/// What to read, and the user's answers where a file is in doubt. docs/data.md gives the keys.
struct CsvOptions {
  /// Empty for every column, as of a plain matrix with or without a header.
  std::vector<CsvRequest> columns;
  /// Whether the columns that were not requested follow, but for an unnamed index.
  bool other_columns = false;
  /// Whether a row with a missing value is left out, and not refused.
  bool drop_missing = false;
  /// Whether a row that looks like a total is data like any other.
  bool keep_totals = false;

  DecimalMark decimal = DecimalMark::automatic;
  std::optional<bool> header;
  std::optional<bool> row_names;
  std::optional<bool> comments;
  bool ragged = false;
  std::set<std::size_t> skip_rows;
  std::set<std::size_t> keep_rows;

  /// The table of the case file that has these keys.
  std::string section = "data";
  std::string skip_key = "skip_rows";

  bool all_columns() const { return other_columns || columns.empty(); }
  /// "data.header", for a message.
  std::string key(std::string_view name) const { return section + '.' + std::string(name); }
};

}  // namespace mirrorflow
