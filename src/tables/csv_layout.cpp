#include "tables/csv_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "core/text.hpp"
#include "mirrorflow/error.hpp"
#include "tables/csv_rows.hpp"

namespace mirrorflow {
namespace {

using Fields = std::vector<std::string>;

bool is_number(const std::string& field) { return any_number(field).has_value(); }

/// A copy of a CsvRow.
struct Row {
  std::size_t number;
  Fields fields;
  std::size_t count;
  std::string text;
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

/// The commonest size among the rows that have a number, and how many have it.
template <class Size>
std::pair<std::size_t, std::size_t> commonest(const std::vector<Row>& rows, const Size& size_of) {
  std::map<std::size_t, std::size_t> rows_by_size;
  for (const Row& row : rows) {
    if (row.has_number()) ++rows_by_size[size_of(row)];
  }
  std::pair<std::size_t, std::size_t> best{0, 0};
  for (const auto& entry : rows_by_size) {
    if (entry.second >= best.second) best = entry;
  }
  return best;
}

Reading read_start(const std::string& start, const std::string& file_name, char separator,
                   const CsvOptions& options) {
  Reading reading{separator, {}};
  auto& rows = reading.rows;
  std::istringstream text(start);
  for_each_csv_row(text, file_name, separator, [&](const CsvRow& row) {
    if (rows.size() == 1000 || options.skip_rows.contains(row.number)) return;
    const bool comment = row.starts_with_hash() && options.comments != false;
    rows.push_back({row.number, Fields(row.fields.begin(), row.fields.end()), row.count,
                    std::string(row.text), comment});
    // NumPy writes its header as a comment.
    Fields& fields = rows.back().fields;
    if (separator == ' ' && comment && fields.size() > 1 && fields[0] == "#") {
      fields.erase(fields.begin());
      fields[0].insert(0, "# ");
    }
  });
  // If every row starts with #, that is part of the rows' names.
  if (separator != ' ' && std::ranges::none_of(rows, &Row::has_number)) {
    for (Row& row : rows) row.comment = false;
  }
  const auto [width, of_width] = commonest(rows, [](const Row& row) { return row.fields.size(); });
  const auto [count, of_count] = commonest(rows, [](const Row& row) { return row.count; });
  reading.width = width;
  reading.count = count;
  reading.agreeing = std::max(of_width, of_count);
  return reading;
}

/// Whether most rows have several numbers, of which one at least has a comma in it.
bool has_commas_in_numbers(const Reading& reading) {
  const auto has_comma = [](const std::string& field) {
    return field.find(',') != std::string::npos && is_number(field);
  };
  const auto shows_it = [&](const Row& row) {
    return row.numbers() > 1 && std::ranges::any_of(row.fields, has_comma);
  };
  return 2 * std::ranges::count_if(reading.rows, shows_it) >
         std::ranges::count_if(reading.rows, &Row::has_number);
}

/// A comma comes late because it may be the decimal mark, and a space because it may be padding.
const Reading& likeliest(const std::vector<Reading>& readings) {
  const auto merit = [](const Reading& r) {
    return std::pair(has_commas_in_numbers(r), r.width > 1 ? r.agreeing : 0);
  };
  const Reading& best = *std::ranges::max_element(readings, {}, merit);
  // In a single column, only a title has separators.
  const Reading& whole_rows = readings.front();
  return whole_rows.width == 1 && whole_rows.agreeing > 2 * merit(best).second ? whole_rows : best;
}

/// The positions at which `header` has `name`: exactly, or else apart from letter case and spaces.
std::vector<std::size_t> positions_of(const Fields& header, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> similar;
  const std::string wanted = folded(name);
  for (std::size_t k = 0; k < header.size(); ++k) {
    std::string_view heading = header[k];
    if (heading == name) exact.push_back(k);
    if (k == 0 && heading.starts_with('#')) heading.remove_prefix(1);
    if (folded(heading) == wanted) similar.push_back(k);
  }
  return exact.empty() ? similar : exact;
}

/// The ways to read a row as a header. Above columns that are aligned by spaces, a name may have
/// single spaces, as "Time (s)" has, if wider gaps leave exactly one name for each column.
std::vector<Fields> headers_in(const Reading& reading, const Row& row) {
  if (reading.separator != ' ' || row.fields.size() <= reading.width) return {row.fields};
  Fields names;
  for (std::string_view rest = trimmed(row.text); !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find("  "));
    if (name != "#") names.emplace_back(name);
    rest = trimmed(rest.substr(name.size()));
  }
  if (names.size() != reading.width) return {row.fields};
  return {names, row.fields};
}

/// R quotes the names of the rows, and no number.
bool has_row_names(const Reading& reading, const Row& header, const CsvOptions& options) {
  if (options.row_names) return *options.row_names;
  const auto as_r_writes = [&](const Row& row) {
    if (row.number <= header.number || row.comment) return true;
    const auto unquoted_number = [&](const std::string& field) {
      return is_number(field) && row.text.find('"' + field + '"', 1) == std::string::npos;
    };
    return row.count == header.count + 1 && row.text.starts_with('"') &&
           std::any_of(row.fields.begin() + 1, row.fields.end(), unquoted_number);
  };
  return header.text.starts_with('"') && reading.count == header.count + 1 &&
         std::ranges::all_of(reading.rows, as_r_writes);
}

CsvLayout below_header(const Reading& reading, const Row& row, Fields header,
                       const CsvOptions& options) {
  const bool row_names = has_row_names(reading, row, options);
  if (row_names) header.insert(header.begin(), "");
  const std::size_t width = header.size();
  return {reading.separator, std::move(header), row.number, row.number + 1, width, row_names};
}

/// Finds the table where no names are requested, by the numbers in the columns to be read.
class ByPosition {
 public:
  ByPosition(const Reading& reading, const CsvOptions& options)
      : reading_(reading),
        options_(options),
        wanted_(reading.width, options.all_columns()),
        usual_numbers_(
            commonest(reading.rows, [](const Row& row) { return row.numbers(); }).first) {
    for (const CsvRequest& request : options.columns) {
      const double position = to_number(request.column).value_or(0);
      if (position < 1 || position > wanted_.size()) continue;
      const auto k = static_cast<std::size_t>(position) - 1;
      wanted_[k] = !request.may_name_classes;
      if (request.may_name_classes) label_ = k;
    }
    if (std::ranges::count(wanted_, true) == 0) wanted_.flip();
  }

  CsvLayout layout(const std::string& file_name) const {
    const auto& rows = reading_.rows;
    auto first = std::ranges::find_if(rows, [&](const Row& row) { return is_whole(row); });
    if (first == rows.end()) return {};
    // A faulty first row must not pass for a title or a header, and so be lost.
    for (auto row = first; row != rows.begin();) {
      --row;
      if (row->comment) continue;
      if (!may_be_data(*row)) break;
      first = row;
    }
    if (options_.header != false) {
      if (const Row* header = header_above(first)) return below(*header);
      if (options_.header || is_pandas_header(*first)) return below(*first);
      if (numbers_the_columns(first)) {
        throw InputError(fmt::format(
            "{}, row {}: \"{}\" may be a header that numbers the columns. Set {} to true if it "
            "is, and to false if the row is data",
            file_name, first->number, excerpt(first->text), options_.key("header")));
      }
    } else if (first != rows.begin() && is_full(first[-1]) && !first[-1].comment) {
      --first;
    }
    CsvLayout layout{reading_.separator,
                     {},
                     0,
                     first->number,
                     reading_.width,
                     options_.row_names.value_or(false)};
    // Rows that start with # are judged one by one, also before the first that does not.
    while (first != rows.begin() && (--first)->comment) {
      if (is_full(*first)) layout.first_row = first->number;
    }
    for (const Row& row : rows) {
      if (options_.all_columns() || row.number < layout.first_row || !row.has_number()) continue;
      layout.width = std::max(layout.width, row.fields.size());
    }
    return layout;
  }

 private:
  using Rows = std::vector<Row>::const_iterator;

  /// How many of the wanted columns have a field that passes the test.
  template <class Test>
  std::size_t count_wanted(const Row& row, const Test& test) const {
    std::size_t count = 0;
    for (std::size_t k = 0; k < wanted_.size(); ++k) {
      count += wanted_[k] && test(k < row.fields.size() ? row.fields[k] : std::string());
    }
    return count;
  }

  bool is_full(const Row& row) const { return row.fields.size() >= reading_.width; }

  bool is_whole(const Row& row) const {
    const std::size_t numbers = count_wanted(row, is_number);
    if (row.comment || numbers == 0) return false;
    if (row.fields.size() == reading_.width) return true;
    return (row.count == reading_.count || numbers == std::ranges::count(wanted_, true)) &&
           may_be_data(row);
  }

  bool has_label(const Row& row) const {
    if (label_ >= row.fields.size()) return false;
    const std::string& label = row.fields[label_];
    return is_number(label) || std::ranges::any_of(reading_.rows, [&](const Row& other) {
             return other.has_number() && label_ < other.fields.size() &&
                    other.fields[label_] == label && &other != &row;
           });
  }

  bool stray_quote_hides_numbers(const Row& row) const {
    const auto has_quote = [](const std::string& field) {
      return field.find('"') != std::string::npos;
    };
    if (std::ranges::none_of(row.fields, has_quote)) return false;
    std::size_t numbers = 0;
    for (const std::string& piece : split(row.text, '"')) {
      numbers +=
          is_number(piece) ? 1 : std::ranges::count_if(split(piece, reading_.separator), is_number);
    }
    return numbers > 0 && numbers + 1 >= usual_numbers_;
  }

  /// Whether one slip could have made it from a row of data.
  bool may_be_data(const Row& row) const {
    if (stray_quote_hides_numbers(row)) return true;
    const std::size_t numbers = count_wanted(row, is_number);
    const std::size_t gaps = count_wanted(row, marks_missing);
    const std::size_t words = std::ranges::count(wanted_, true) - numbers - gaps;
    if (!row.has_number()) return has_label(row) || (is_full(row) && words == 0);
    if (words == 0 || row.numbers() + 1 >= usual_numbers_) return true;
    return row.fields.size() == reading_.width && (numbers > 0 || has_label(row));
  }

  const Row* header_above(Rows first) const {
    while (first != reading_.rows.begin()) {
      const Row& row = *--first;
      const bool struck_out = row.comment && count_wanted(row, is_number) > 0;
      if (!struck_out && (is_full(row) || has_row_names(reading_, row, options_))) return &row;
      if (!row.comment) break;
    }
    return nullptr;
  }

  CsvLayout below(const Row& header) const {
    return below_header(reading_, header, headers_in(reading_, header).front(), options_);
  }

  static bool counts_from(double start, const Fields& fields, std::size_t skipped = 0) {
    for (std::size_t k = skipped; k < fields.size(); ++k) {
      if (fields[k] != fmt::format("{:.0f}", start + (k - skipped))) return false;
    }
    return true;
  }

  /// ",0,1,2": an unnamed index, and columns that have no names either.
  static bool is_pandas_header(const Row& row) {
    return row.fields[0].empty() && counts_from(0, row.fields, 1);
  }

  /// Whether it is 0, 1, 2 and so on, or counts up from another number above rows with fractions.
  bool numbers_the_columns(Rows first) const {
    const Fields& fields = first->fields;
    const std::size_t skipped = is_number(fields[0]) ? 0 : 1;
    if (fields.size() < skipped + 2) return false;
    const std::optional<double> start = to_number(fields[skipped]);
    if (!start || !counts_from(*start, fields, skipped)) return false;
    const auto is_fraction = [](const std::string& field) {
      const double number = any_number(field).value_or(0);
      return number != std::floor(number);
    };
    return (*start == 0 && fields.size() > 2) ||
           std::any_of(first + 1, reading_.rows.end(),
                       [&](const Row& row) { return count_wanted(row, is_fraction) > 0; });
  }

  const Reading& reading_;
  const CsvOptions& options_;
  std::vector<bool> wanted_;   ///< whether each column must hold numbers
  std::size_t usual_numbers_;  ///< in a row
  std::size_t label_ = std::string::npos;
};

std::size_t find_column(const CsvLayout& layout, const std::string& file_name,
                        const CsvRequest& request, const CsvOptions& options) {
  const std::string& name = request.column;
  const Fields& header = layout.header;
  const bool numbered = !header.empty() && std::ranges::all_of(header, [](const auto& heading) {
    return heading.empty() || is_number(heading);
  });
  const std::vector<std::size_t> found = positions_of(header, name);
  const bool named = !found.empty() && !(numbered && request.typed_as_number);
  if (named && found.size() == 1) return found[0];
  if (named) {
    throw InputError(fmt::format("{}: columns {} and {} are both named \"{}\". Rename one of them",
                                 file_name, found[0] + 1, found[1] + 1, name));
  }
  const double position = to_number(name).value_or(0);
  if (position >= 1 && position <= layout.width && position == std::floor(position)) {
    return static_cast<std::size_t>(position) - 1;
  }
  if (!found.empty()) {
    throw InputError(
        fmt::format("{0} has no column at position {1}: they run from 1 to {2}. For "
                    "the column with that name, write \"{1}\" in quotes",
                    file_name, name, layout.width));
  }
  if (header.empty()) {
    throw InputError(fmt::format(
        "{} has no column \"{}\": {}. Add one, or give columns by position, from 1 to {}",
        file_name, name,
        options.header == false ? options.key("header") + " says that it has no header row"
                                : "no header row was found",
        layout.width));
  }
  const Names names(header.begin(), header.end());
  throw InputError(fmt::format("{} has no column \"{}\". The nearest is \"{}\". Its columns: {}",
                               file_name, name, excerpt(nearest(name, names)),
                               excerpt(listed(names))));
}

}  // namespace

CsvLayout find_csv_layout(const std::string& start, const std::string& file_name,
                          const CsvOptions& options) {
  std::vector<Reading> readings;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    readings.push_back(read_start(start, file_name, separator, options));
  }
  // The likeliest separator is tried first: under another, a title might pass for the header.
  std::vector<const Reading*> order{&likeliest(readings)};
  for (const Reading& reading : readings) {
    if (reading.separator != ' ') order.push_back(&reading);
  }
  Names names;
  for (const CsvRequest& request : options.columns) {
    if (!to_number(request.column)) names.push_back(request.column);
  }
  if (names.empty() || options.header == false) {
    return ByPosition(*order.front(), options).layout(file_name);
  }
  for (const Reading* reading : order) {
    for (const Row& row : reading->rows) {
      for (const Fields& header : headers_in(*reading, row)) {
        const auto absent = [&](std::string_view name) {
          return positions_of(header, name).empty();
        };
        if (std::ranges::any_of(names, absent)) continue;
        return below_header(*reading, row, header, options);
      }
    }
  }
  // A name is wrong, and the likely header serves to say which.
  return ByPosition(*order.front(), options).layout(file_name);
}

std::vector<std::size_t> find_csv_columns(const CsvLayout& layout, const std::string& file_name,
                                          const CsvOptions& options) {
  std::vector<std::size_t> positions;
  std::vector<bool> taken(layout.width);
  for (const CsvRequest& request : options.columns) {
    positions.push_back(find_column(layout, file_name, request, options));
    taken[positions.back()] = true;
  }
  // pandas and R write the row numbers as a first column without a name.
  const bool index = layout.row_names || (!layout.header.empty() && layout.header[0].empty());
  for (std::size_t k = index ? 1 : 0; k < layout.width && options.all_columns(); ++k) {
    if (!taken[k]) positions.push_back(k);
  }
  return positions;
}

}  // namespace mirrorflow
