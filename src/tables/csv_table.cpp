#include "tables/csv_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/input_file.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "mirrorflow/error.hpp"
#include "tables/csv_layout.hpp"
#include "tables/csv_rows.hpp"

namespace mirrorflow {
namespace {

std::string place_of(const std::string& file_name, std::size_t row, const CsvColumn& column) {
  return fmt::format("{}, row {}, column {}{}", file_name, row, column.position + 1,
                     column.name.empty() ? "" : fmt::format(" (\"{}\")", excerpt(column.name)));
}

/// How spreadsheets, R and pandas write a value that is not there.
bool marks_missing(std::string_view text) {
  const Names marks{"", "?", ".", "na", "n/a", "#n/a", "nan", "null", "<na>"};
  return text != "-" && std::find(marks.begin(), marks.end(), folded(text)) != marks.end();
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

std::size_t find_column(const std::string& file_name, const CsvLayout& layout,
                        const std::string& name) {
  const std::vector<std::size_t> found = find_csv_column(layout.header, name);
  if (found.size() == 1) return found[0];
  if (found.size() > 1) {
    throw InputError(fmt::format("{}: columns {} and {} are both named \"{}\". Rename one of them",
                                 file_name, found[0] + 1, found[1] + 1, name));
  }
  const double position = to_number(name).value_or(0);
  if (position >= 1 && position <= layout.width && position == std::floor(position)) {
    return static_cast<std::size_t>(position) - 1;
  }
  if (layout.header.empty()) {
    throw InputError(
        fmt::format("{} has no column \"{}\": no header row was found. Add one, or "
                    "give columns by position, from 1 to {}",
                    file_name, name, layout.width));
  }
  const Names names(layout.header.begin(), layout.header.end());
  throw InputError(fmt::format("{} has no column \"{}\". The nearest is \"{}\". Its columns: {}",
                               file_name, name, excerpt(nearest(name, names)),
                               excerpt(listed(names))));
}

class Reader {
 public:
  Reader(const std::string& file_name, const CsvLayout& layout, const CsvOptions& options)
      : layout_(layout), options_(options), numbers_(options.decimal) {
    table_.file_name = file_name;
    const bool all = options.columns.empty();
    // pandas and R write the row numbers as a first column without a name.
    const std::size_t skipped = !layout.header.empty() && layout.header[0].empty() ? 1 : 0;
    table_.columns.resize(all ? layout.width - skipped : options.columns.size());
    for (std::size_t c = 0; c < table_.columns.size(); ++c) {
      CsvColumn& column = table_.columns[c];
      column.position =
          all ? c + skipped : find_column(file_name, layout, options.columns[c].column);
      if (!layout.header.empty()) column.name = layout.header[column.position];
    }
  }

  void add(const CsvRow& row) {
    if (row.number < layout_.first_row || is_comment(row)) return;
    if (table_.rows() == limits::csv_rows) {
      throw InputError(
          fmt::format("{} has more than the limit of {} rows", table_.file_name, limits::csv_rows));
    }
    if (row.fields.size() > layout_.width) {
      throw InputError(fmt::format(
          "{}, row {}: there are {} values, but the table has {} columns. A value with \"{}\" in "
          "it "
          "needs quotes",
          table_.file_name, row.number, row.fields.size(), layout_.width, layout_.separator));
    }
    table_.row_numbers.push_back(row.number);
    for (std::size_t c = 0; c < table_.columns.size(); ++c) {
      const std::size_t position = table_.columns[c].position;
      add_value(c, position < row.fields.size() ? row.fields[position] : std::string_view());
    }
  }

  CsvTable finish(bool quotes_closed) {
    if (!quotes_closed) {
      throw InputError(
          fmt::format("{}: a quote after row {} is never closed", table_.file_name,
                      table_.rows() > 0 ? table_.row_numbers.back() : layout_.first_row - 1));
    }
    if (table_.rows() == 0) throw InputError(table_.file_name + " has no rows of data");
    if (const auto doubt = numbers_.doubt(layout_.separator)) {
      throw InputError(fmt::format(
          "{}: {}. {}", place_of(table_.file_name, doubt->row, table_.columns[doubt->column]),
          doubt->what, options_.decimal_advice));
    }
    return std::move(table_);
  }

 private:
  /// Not "#N/A", nor a full row whose first value is "# 7".
  bool is_comment(const CsvRow& row) const {
    const std::string& first = row.fields[0];
    return (first == "#" || first.starts_with("# ")) &&
           (row.fields.size() == 1 || row.fields.size() != layout_.width ||
            layout_.separator == ' ');
  }

  /// A column's first value decides whether it holds numbers or classes.
  void add_value(std::size_t c, std::string_view text) {
    CsvColumn& column = table_.columns[c];
    const std::size_t row = table_.rows() - 1;
    const std::optional<double> number = numbers_.read(text, table_.row_numbers[row], c);
    if (number && column.classes.empty()) return column.values.push_back(*number);
    const auto known = std::find(column.classes.begin(), column.classes.end(), text);
    if (known != column.classes.end()) {
      return column.values.push_back(known - column.classes.begin());
    }
    const auto fault = [&](std::size_t at, const std::string& what) {
      return InputError(fmt::format("{}: {}", table_.place(at, column), what));
    };
    const auto not_a_number = [&](std::size_t at, std::string_view word) {
      return fault(at, fmt::format("\"{}\" is not a finite number", excerpt(word)));
    };
    if (number) throw not_a_number(0, column.classes[0]);
    if (marks_missing(text)) {
      throw fault(row, fmt::format("the value is missing{}. Fill it in, or delete the row",
                                   text.empty() ? "" : fmt::format(" (\"{}\")", text)));
    }
    const bool may_name_classes = !options_.columns.empty() && options_.columns[c].may_name_classes;
    if (!may_name_classes || (row > 0 && column.classes.empty())) throw not_a_number(row, text);
    const std::size_t index = find_class(column.classes, text);
    if (index == 2) {
      throw fault(
          row, fmt::format("\"{}\" is a third class, after \"{}\" and \"{}\". Labels must "
                           "be numbers, or the names of two classes",
                           excerpt(text), excerpt(column.classes[0]), excerpt(column.classes[1])));
    }
    if (index == column.classes.size()) column.classes.emplace_back(text);
    column.values.push_back(index);
  }

  const CsvLayout& layout_;
  const CsvOptions& options_;
  CsvNumbers numbers_;
  CsvTable table_;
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

std::string CsvTable::place(std::size_t row, const CsvColumn& column) const {
  return place_of(file_name, row_numbers[row], column);
}

CsvTable read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  const std::string file_name = path.string();
  std::ifstream stream = open_input(path, "CSV file", limits::csv_bytes);
  std::vector<std::string> names;
  for (const CsvRequest& request : options.columns) {
    if (!to_number(request.column)) names.push_back(request.column);
  }
  const CsvLayout layout = find_csv_layout(start_of(stream), file_name, names);
  if (layout.width == 0) throw InputError(file_name + " has no rows of data");
  Reader reader(file_name, layout, options);
  return reader.finish(for_each_csv_row(stream, file_name, layout.separator,
                                        [&](const CsvRow& row) { reader.add(row); }));
}

}  // namespace mirrorflow
