#include "tables/csv_reading.hpp"

#include <map>
#include <sstream>

#include "core/text.hpp"
#include "tables/csv_rows.hpp"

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

}  // namespace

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

std::size_t usual_numbers(const Reading& reading) {
  return commonest(reading.rows, [](const Row& row) { return row.numbers(); }).first;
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
