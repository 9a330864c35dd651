#include "input/tables/csv_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/failure.hpp"
#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "input/tables/csv_doubts.hpp"
#include "input/tables/csv_layout.hpp"
#include "input/tables/csv_rows.hpp"

namespace mirrorflow {
namespace {

/// Python counts from 0, and knows a column that has a name by that alone.
Message title_of(const CsvColumn& column, bool of_array) {
  const Message number("`column={}`", column.position + (of_array ? 0 : 1));
  const Message name("`name=\"{}\"`", excerpt(column.name));
  return column.name.empty() ? number : of_array ? name : Message("{} ({})", number, name);
}

/// The whole rows in the first part of the file, which is then rewound.
std::string start_of(std::ifstream& stream) {
  std::string start;
  std::string block(1 << 16, '\0');
  while (start.size() < limits::csv_row_bytes &&
         std::count(start.begin(), start.end(), '\n') < 100 &&
         stream.read(block.data(), block.size()).gcount() > 0) {
    start.append(block, 0, stream.gcount());
  }
  const std::size_t last_break = start.find_last_of("\r\n");
  if (!stream.eof() && last_break != std::string::npos) start.resize(last_break);
  stream.clear();
  stream.seekg(0);
  return start;
}

class Reader {
 public:
  Reader(const std::string& file_name, const CsvLayout& layout, const CsvOptions& options,
         const std::vector<std::size_t>& positions)
      : layout_(layout),
        options_(options),
        numbers_(options.decimal),
        doubts_(layout, options, positions) {
    table_.file_name = file_name;
    table_.header_row = layout.header_row;
    table_.width = layout.width;
    for (const std::size_t position : positions) {
      table_.columns.push_back(
          {layout.header.empty() ? "" : layout.header[position], position, {}, {}});
    }
  }

  void add(const CsvRow& row) {
    if (row.fields.empty()) return add_blank(row);
    last_row_ = row.number;
    doubts_.check_quotes(row);
    if (row.number < layout_.first_row || is_left_out(row)) return;
    if (table_.rows() == limits::csv_rows) {
      throw Refusal(Code::over_limit, "{} has more than the limit of `limit={}` rows",
                    options_.file, limits::csv_rows);
    }
    if (gap_ > 0) throw blank_row(gap_);
    table_.empty_lines += std::exchange(empty_lines_, 0);
    doubts_.add(row);
    table_.row_numbers.push_back(row.number);
    for (std::size_t c = 0; c < table_.columns.size(); ++c) {
      add_value(c, row.field(table_.columns[c].position));
    }
  }

  CsvTable finish(bool quotes_closed) {
    if (!quotes_closed) {
      throw Refusal(Code::open_quote, "{}: a quote after row `row={}` is never closed",
                    options_.file, last_row_);
    }
    table_.require_rows();
    doubts_.finish(table_);
    if (const auto doubt = numbers_.doubt(layout_.separator)) {
      throw Refusal(Code::bad_table, "{}, column {}: {}.\nSet {} to \"point\" or \"comma\"",
                    options_.row(doubt->row), title_of(table_.columns[doubt->column], false),
                    doubt->what, options_.key("decimal"));
    }
    return std::move(table_);
  }

 private:
  /// Separators or quotes make a row without values. So does a line between the rows that is empty
  /// in a table of one column, or has only spaces where those are the separator.
  void add_blank(const CsvRow& row) {
    if (!options_.every_row || row.number < layout_.header_row ||
        options_.skip_rows.contains(row.number))
      return;
    if (row.count > 1 || !trimmed(row.text).empty()) throw blank_row(row.number);
    if (row.number < layout_.first_row) return;
    const bool is_row = layout_.width == 1 || (layout_.separator == ' ' && !row.text.empty());
    if (is_row && gap_ == 0) gap_ = row.number;
    ++empty_lines_;
  }

  Refusal blank_row(std::size_t number) const {
    return Refusal(Code::missing_value,
                   "{0}: every value is missing, and without the row the answers would be "
                   "out of line.\nFill it in, or delete it, or set {2} = [{1}]",
                   options_.row(number), number, options_.key(options_.skip_key));
  }

  /// Counts the row if it is.
  bool is_left_out(const CsvRow& row) {
    const auto is_missing = [&](const CsvColumn& column) {
      const std::string_view text = row.field(column.position);
      return !to_number(text) && marks_missing(text);
    };
    if (options_.skip_rows.contains(row.number)) {
      ++table_.skipped;
    } else if (doubts_.is_comment(row)) {
      ++table_.comments;
    } else {
      doubts_.check_length(row);
      if (!options_.drop_missing || std::ranges::none_of(table_.columns, is_missing)) return false;
      ++table_.incomplete;
    }
    return true;
  }

  Refusal not_a_number(std::size_t row, const CsvColumn& column, std::string_view word) const {
    const bool may_be_header = row == 0 && layout_.header.empty() && !options_.header;
    return Refusal(
        Code::not_a_number,
        "{}: `value=\"{}\"` is not a finite number.\nIf the row is not data, set {} = [{}]{}",
        table_.place(row, column), excerpt(word), options_.key(options_.skip_key),
        table_.row_numbers[row],
        may_be_header ? Message(". If it is the header, set {} = true", options_.key("header"))
                      : "");
  }

  /// A column's first value decides whether it holds numbers or classes.
  void add_value(std::size_t c, std::string_view text) {
    CsvColumn& column = table_.columns[c];
    const std::size_t row = table_.rows() - 1;
    const bool may_name_classes =
        c < options_.columns.size() && options_.columns[c].may_name_classes;
    std::optional<double> number = numbers_.read(text, table_.row_numbers[row], c);
    if (!number && !may_name_classes) number = truth_value(text);
    if (number && column.classes.empty()) return column.values.push_back(*number);
    if (number) throw not_a_number(0, column, column.classes[0]);
    if (marks_missing(text)) table_.refuse_missing(row, column, text, options_);
    if (!may_name_classes || (row > 0 && column.classes.empty()))
      throw not_a_number(row, column, text);
    if (column.add_class(text)) return;
    throw Refusal(Code::over_limit, "{}: \"{}\" is one class more than the limit of `limit={}`",
                  table_.place(row, column), excerpt(text), most_classes);
  }

  const CsvLayout& layout_;
  const CsvOptions& options_;
  CsvNumbers numbers_;
  CsvDoubts doubts_;
  CsvTable table_;
  std::size_t last_row_ = 0;
  std::size_t empty_lines_ = 0;  // since that row
  std::size_t gap_ = 0;          // the first of them that is a row, if another follows
};

}  // namespace

std::size_t find_class(const std::vector<std::string>& classes, std::string_view name) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  const auto same = [&](const std::string& known) {
    return std::equal(known.begin(), known.end(), name.begin(), name.end(),
                      [&](char a, char b) { return lower(a) == lower(b); });
  };
  return std::find_if(classes.begin(), classes.end(), same) - classes.begin();
}

bool CsvColumn::add_class(std::string_view word) {
  const std::size_t index = find_class(classes, word);
  if (index == classes.size()) classes.emplace_back(word);
  values.push_back(index);
  return index < most_classes;
}

Message CsvTable::place(std::size_t row, const CsvColumn& column) const {
  return {"{}, row `row={}`{}, column {}", cited(file_name), row_numbers[row],
          array_columns > 0 ? " (counted from 0)" : "", title_of(column, array_columns > 0)};
}

void CsvTable::refuse_missing(std::size_t row, const CsvColumn& column, std::string_view text,
                              const CsvOptions& options) const {
  const bool may_drop = options.section == "data" && !options.every_row;
  throw Refusal(Code::missing_value, "{}: the value is missing{}.\nFill it in, or delete the row{}",
                place(row, column), text.empty() ? "" : Message(" (`value=\"{}\"`)", text),
                Message(may_drop ? ", or set `data.missing` = \"drop\"" : ""));
}

void CsvTable::require_rows() const {
  if (rows() > 0) return;
  throw Refusal(incomplete > 0 ? Code::missing_value : Code::no_rows, "{} has {}", cited(file_name),
                incomplete > 0 ? "a missing value in every row" : "no rows of data");
}

Message CsvTable::describe_rows() const {
  std::vector<std::string> left_out;
  if (comments > 0) left_out.push_back(fmt::format("{} comment(s)", comments));
  if (skipped > 0) left_out.push_back(fmt::format("{} in skip_rows", skipped));
  if (empty_lines > 0) left_out.push_back(fmt::format("{} empty line(s)", empty_lines));
  if (incomplete > 0) left_out.push_back(fmt::format("{} with a missing value", incomplete));
  const std::string where = fmt::format(
      ", from row {} to row {}, {}", row_numbers.front(), row_numbers.back(),
      header_row > 0 ? fmt::format("below the header in row {}", header_row) : "with no header");
  const Message file({Message::Kind::file, std::filesystem::path(file_name).filename(), file_name});
  return {"{}: {}{} row{}{}{}",
          file,
          array_columns > 0 ? "" : "read ",
          rows(),
          rows() == 1 ? "" : "s",
          array_columns > 0 ? "" : where,
          left_out.empty() ? "" : fmt::format(", and left out {}", fmt::join(left_out, " and "))};
}

std::string describe_columns(std::span<const CsvColumn> columns, bool of_array) {
  constexpr std::size_t most = 40;
  std::vector<std::string> items;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (c < most - 1 || c + 1 == columns.size()) {
      items.push_back(title_of(columns[c], of_array).text());
    } else if (c == most - 1) {
      items.push_back(fmt::format("{} more", columns.size() - most));
    }
  }
  if (of_array && !columns[0].name.empty()) return fmt::to_string(fmt::join(items, ", "));
  return fmt::format("column{} {}", columns.size() == 1 ? "" : "s", fmt::join(items, ", "));
}

CsvTable read_csv(const std::filesystem::path& path, CsvOptions options) {
  options.file = cited(path);
  std::ifstream stream = open_input(path, "CSV file", limits::csv_bytes);
  const auto [layout, positions] = find_csv_table(start_of(stream), options);
  if (positions.empty())
    throw Refusal(Code::no_such_column, "{} has no columns of data", options.file);
  Reader reader(path, layout, options, positions);
  return reader.finish(for_each_csv_row(stream, options.file, layout.separator,
                                        [&](const CsvRow& row) { reader.add(row); }));
}

}  // namespace mirrorflow
