#include "input/tables/csv_reading.hpp"

#include <map>
#include <sstream>

#include "core/text.hpp"

namespace mirrorflow::csv {
namespace {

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

/// Whether most rows have several numbers, of which one at least has a comma inside it. One at the
/// edge of a field is a separator beside a space, as in "12, 3" or "12 ,3".
bool has_commas_in_numbers(const Reading& reading) {
  const auto has_comma = [](const std::string& field) {
    const std::size_t comma = field.find(',');
    return comma != std::string::npos && comma > 0 && comma + 1 < field.size() && is_number(field);
  };
  const auto shows_it = [&](const Row& row) {
    return row.numbers() > 1 && std::ranges::any_of(row.fields, has_comma);
  };
  return 2 * std::ranges::count_if(reading.rows, shows_it) >
         std::ranges::count_if(reading.rows, &Row::has_number);
}

Reading read_start(const std::string& start, char separator, const CsvOptions& options) {
  Reading reading{separator, {}};
  auto& rows = reading.rows;
  std::istringstream text(start);
  for_each_csv_row(text, options.file, separator, [&](const CsvRow& row) {
    if (row.fields.empty() || rows.size() == 1000 || options.skip_rows.contains(row.number)) return;
    const bool comment = row.starts_with_hash() && options.comments != false;
    rows.push_back({row, comment});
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

/// The first reading must be that with tabs. A comma comes late because it may be the decimal mark,
/// and a space because it may be padding.
const Reading& likeliest(const std::vector<Reading>& readings) {
  const auto merit = [](const Reading& r) {
    return std::pair(has_commas_in_numbers(r), std::max(r.width, r.count) > 1 ? r.agreeing : 0);
  };
  const Reading& best = *std::ranges::max_element(readings, {}, merit);
  // In a single column, only a title has separators.
  const Reading& whole_rows = readings.front();
  return whole_rows.width == 1 && whole_rows.agreeing > 2 * merit(best).second ? whole_rows : best;
}

/// Whether it is several numbers with spaces between them.
bool is_run_of_numbers(const std::string& field) {
  std::vector<std::string> pieces = split(field, ' ');
  std::erase(pieces, "");
  return pieces.size() > 1 && !is_number(field) && std::ranges::all_of(pieces, is_number);
}

/// Whether spaces also separate the columns that are read, in a file that has tabs. A column that
/// is not read may hold any text, such as a pair of coordinates.
bool has_spaces_beside_tabs(const Reading& tabs, const CsvOptions& options) {
  const auto is_read = [&](std::size_t k) {
    return options.all_columns() || std::ranges::any_of(options.columns, [&](const auto& request) {
             const double position = to_number(request.column).value_or(0);
             return position == k + 1 || position > tabs.width;
           });
  };
  const auto shows_it = [&](const Row& row) {
    for (std::size_t k = 0; k < row.fields.size(); ++k) {
      if (is_run_of_numbers(row.fields[k]) && is_read(k)) return true;
    }
    return false;
  };
  return 2 * std::ranges::count_if(tabs.rows, shows_it) >
         std::ranges::count_if(tabs.rows, &Row::has_number);
}

}  // namespace

std::vector<Reading> readings_of(const std::string& start, const CsvOptions& options) {
  std::vector<Reading> readings;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    readings.push_back(read_start(start, separator, options));
  }
  auto best = readings.begin() + (&likeliest(readings) - readings.data());
  const bool tabs = best->separator == '\t';
  if (tabs && has_spaces_beside_tabs(*best, options)) best = readings.end() - 1;
  std::rotate(readings.begin(), best, best + 1);
  // Under spaces, any title with the right words would pass for the header.
  if (readings.back().separator == ' ' && !(tabs && has_spaces_beside_tabs(readings[0], {})))
    readings.pop_back();
  return readings;
}

std::size_t usual_numbers(const Reading& reading) {
  return commonest(reading.rows, [](const Row& row) { return row.numbers(); }).first;
}

std::vector<std::size_t> positions_of(const Fields& header, std::string_view name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> similar;
  const auto bare = [](std::string_view text) { return text.substr(text.starts_with('#')); };
  const std::string wanted = folded(bare(name));
  const std::optional<double> number = to_number(trimmed(bare(name)));
  for (std::size_t k = 0; k < header.size(); ++k) {
    const std::string_view heading = k == 0 ? trimmed(bare(header[k])) : header[k];
    if (header[k] == name) exact.push_back(k);
    if (!exact.empty()) continue;
    const std::optional<double> other = to_number(heading);
    if (number || other ? number == other : folded(heading) == wanted) similar.push_back(k);
  }
  return exact.empty() ? similar : exact;
}

std::optional<CsvLayout> layout_by_names(const std::vector<Reading>& readings, const Names& names,
                                         const CsvOptions& options) {
  const bool numbers = std::ranges::all_of(names, [](auto name) { return !!any_number(name); });
  for (const Reading& reading : readings) {
    for (const Row& row : reading.rows) {
      for (const Fields& header : headers_in(reading, row)) {
        const auto absent = [&](std::string_view name) {
          return positions_of(header, name).empty();
        };
        if (std::ranges::none_of(names, absent)) return below_header(reading, row, header, options);
      }
      // A later row with these numbers is data.
      if (numbers && !row.comment && row.count >= reading.count) break;
    }
  }
  return std::nullopt;
}

/// Above columns that are aligned by spaces, a name may have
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

}  // namespace mirrorflow::csv
