#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/message.hpp"
#include "input/tables/csv_numbers.hpp"

namespace mirrorflow {

struct CsvRequest {
  /// A name in the header or, failing that, a position counted from 1.
  std::string column;
  /// Whether it may hold the names of classes in place of numbers.
  bool may_name_classes = false;
  /// Whether it was typed as a number, which is a position even if the header consists of numbers.
  bool typed_as_number = false;
};

/// Columns that were read from one table, and are to be found in another.
struct KnownColumns {
  struct Column {
    std::string name;          ///< empty if it had none
    std::size_t position = 0;  ///< from 0
    bool may_name_classes = false;
  };
  std::vector<Column> columns;
  /// Whether the names are only those that the program gives to columns that have none.
  bool placeholders = false;
  /// The positions hold in a table with this many columns.
  std::size_t fewest = 0;
  std::size_t most = 0;
  /// Whether they hold only if its last columns are empty, and so could not be meant.
  bool only_beside_empty = false;
  /// Whether a table may also consist of just these columns, in their order.
  bool may_stand_alone = false;
};

/// What to read, and the user's answers where a file is in doubt. docs/keys.md gives the keys.
struct CsvOptions {
  /// Empty for every column, as of a plain matrix with or without a header.
  std::vector<CsvRequest> columns;
  /// Whether the columns that were not requested follow, but for an unnamed index.
  bool other_columns = false;
  /// Whether a row with a missing value is left out, and not refused.
  bool drop_missing = false;
  /// Without `columns`, those that match these are read. Their names help to find the header.
  std::optional<KnownColumns> like;
  /// Whether each row gets an answer, which must stay in line with it. Then a row of blanks is
  /// refused, and one that looks like a total is data like any other.
  bool every_row = false;

  DecimalMark decimal = DecimalMark::automatic;
  std::optional<bool> header;
  std::optional<bool> row_names;
  std::optional<bool> comments;
  bool ragged = false;
  std::set<std::size_t> skip_rows;
  std::set<std::size_t> keep_rows;

  /// What messages call the table. The readers set it.
  Message file;
  /// The table of the case file that has these keys.
  std::string section = "data";
  std::string skip_key = "skip_rows";

  bool all_columns() const { return other_columns || columns.empty(); }
  // For messages: "data.header", and "d.csv, row 3".
  Message key(std::string_view name) const { return {"`{}.{}`", section, name}; }
  Message row(std::size_t number) const { return {"{}, row `row={}`", file, number}; }
};

}  // namespace mirrorflow
