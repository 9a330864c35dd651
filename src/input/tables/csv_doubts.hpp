#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/failure.hpp"
#include "input/tables/csv_layout.hpp"
#include "input/tables/csv_rows.hpp"
#include "input/tables/csv_table.hpp"

namespace mirrorflow {

/// Refuses the rows that would give valid numbers, but perhaps not those that were meant: shifted
/// columns, totals, rows that are struck out and rows swallowed by quotes. Each InputError names
/// the row, and the key that settles it.
class CsvDoubts {
 public:
  /// `positions` are those of the columns that are read.
  CsvDoubts(const CsvLayout& layout, const CsvOptions& options, std::vector<std::size_t> positions);

  /// For every row of the file, the title and the header included.
  void check_quotes(const CsvRow& row) const;

  /// For every row below the header.
  bool is_comment(const CsvRow& row);

  /// For every row that is not a comment.
  void check_length(const CsvRow& row) const;

  /// For every row that is read.
  void add(const CsvRow& row);

  /// After the last row.
  void finish(const CsvTable& table) const;

 private:
  /// Some rows: how many, and the first of them.
  struct Tally {
    std::size_t count = 0;
    std::size_t first = 0;

    void add(std::size_t row) {
      if (count++ == 0) first = row;
    }
  };
  /// A row's number of fields, and the column of its last number, from 1.
  using Shape = std::pair<std::size_t, std::size_t>;

  Refusal fault(std::size_t row, const Message& what) const;
  Refusal summary_fault(std::size_t row, const Message& why) const;
  void note_summary_word(const CsvRow& row);
  void check_shapes() const;
  void check_header_length() const;
  void check_comments(std::size_t rows) const;
  void check_summary_words(std::size_t rows) const;
  void check_last_row(const CsvTable& table) const;

  const CsvLayout& layout_;
  const CsvOptions& options_;
  std::vector<std::size_t> positions_;
  std::vector<bool> used_;  ///< by position, up to the last column that is read
  std::map<Shape, Tally> shapes_;
  std::map<std::string, Tally> summary_words_;
  Tally hash_rows_;              ///< those that start with # and were read
  Tally comments_with_numbers_;  ///< those that have a number in a column that is read
};

}  // namespace mirrorflow
