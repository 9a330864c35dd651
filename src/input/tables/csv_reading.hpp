// The first rows of a CSV file, from which its layout is found.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "input/tables/csv_layout.hpp"
#include "input/tables/csv_rows.hpp"

namespace mirrorflow::csv {

using Fields = std::vector<std::string>;

inline bool is_number(std::string_view field) { return any_number(field).has_value(); }

struct Row : CsvRow {
  bool comment;

  bool has_number() const { return !comment && std::ranges::any_of(fields, is_number); }
  std::size_t numbers() const { return std::ranges::count_if(fields, is_number); }
};

/// The first rows, as one separator splits them.
struct Reading {
  char separator;
  std::vector<Row> rows;
  std::size_t width = 0;     ///< the commonest number of fields, without empty ones at the end
  std::size_t count = 0;     ///< the commonest number with them
  std::size_t agreeing = 0;  ///< the most rows with a number that agree in either
};

/// The readings under which a header is looked for. The likeliest comes first: under another
/// separator, a title might pass for the header.
std::vector<Reading> readings_of(const std::string& start, const CsvOptions& options);

/// The positions at which `header` has `name`: exactly, or else apart from letter case and spaces.
std::vector<std::size_t> positions_of(const Fields& header, std::string_view name);

/// The table below the first row that has all the names, if there is one.
std::optional<CsvLayout> layout_by_names(const std::vector<Reading>& readings, const Names& names,
                                         const CsvOptions& options);

/// The commonest number of numbers among the rows that have one.
std::size_t usual_numbers(const Reading& reading);

/// The ways to read a row as a header, the likeliest first.
std::vector<Fields> headers_in(const Reading& reading, const Row& row);

bool has_row_names(const Reading& reading, const Row& header, const CsvOptions& options);

CsvLayout below_header(const Reading& reading, const Row& row, Fields header,
                       const CsvOptions& options);

/// Finds the table where no names are requested, by the numbers in the columns to be read. Throws
/// InputError if its first row may be a header.
CsvLayout layout_by_position(const Reading& reading, const CsvOptions& options);

}  // namespace mirrorflow::csv
