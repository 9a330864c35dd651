#include "tables/csv_layout.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#include "core/text.hpp"
#include "tables/csv_numbers.hpp"
#include "tables/csv_rows.hpp"

namespace mirrorflow {
namespace {

struct Row {
  std::size_t number;
  std::vector<std::string> fields;
};

/// The first rows, as one separator splits them.
struct Reading {
  char separator;
  std::vector<Row> rows;
  std::size_t width = 0;     ///< the commonest number of fields
  std::size_t agreeing = 0;  ///< the rows of that width that have a number
};

bool is_number(const std::string& field) {
  return CsvNumbers(DecimalMark::automatic).read(field, 0, 0).has_value();
}

bool has_number(const Row& row) {
  return !row.fields[0].starts_with('#') &&
         std::any_of(row.fields.begin(), row.fields.end(), is_number);
}

Reading read_start(const std::string& start, const std::string& file_name, char separator) {
  Reading reading{separator, {}};
  std::istringstream text(start);
  for_each_csv_row(text, file_name, separator, [&](const CsvRow& row) {
    if (reading.rows.size() == 1000) return;
    reading.rows.push_back({row.number, {row.fields.begin(), row.fields.end()}});
    // NumPy writes its header as a comment.
    auto& fields = reading.rows.back().fields;
    if (separator == ' ' && fields.size() > 1 && fields[0] == "#") {
      fields.erase(fields.begin());
      fields[0].insert(0, "# ");
    }
  });
  std::map<std::size_t, std::size_t> rows_by_width;
  for (const Row& row : reading.rows) {
    if (has_number(row)) ++rows_by_width[row.fields.size()];
  }
  for (const auto& [width, count] : rows_by_width) {
    if (count < reading.agreeing) continue;
    reading.width = width;
    reading.agreeing = count;
  }
  return reading;
}

/// A comma comes late because it may be the decimal mark, and a space because it may be padding.
const Reading& likeliest(const std::vector<Reading>& readings) {
  const auto merit = [](const Reading& r) { return r.width > 1 ? r.agreeing : 0; };
  const auto best = std::max_element(readings.begin(), readings.end(),
                                     [&](auto& a, auto& b) { return merit(a) < merit(b); });
  // In a single column, only a title has separators.
  const Reading& whole_rows = readings.front();
  return whole_rows.width == 1 && whole_rows.agreeing > 2 * merit(*best) ? whole_rows : *best;
}

CsvLayout layout_by_numbers(const Reading& reading) {
  CsvLayout layout{reading.separator, {}, 1, reading.width};
  const auto& rows = reading.rows;
  const auto body = std::find_if(rows.begin(), rows.end(), [&](const Row& row) {
    return has_number(row) && (row.fields.size() == reading.width ||
                               std::all_of(row.fields.begin(), row.fields.end(), is_number));
  });
  if (body != rows.begin() && std::prev(body)->fields.size() >= reading.width) {
    layout.header = std::prev(body)->fields;
    layout.width = layout.header.size();
  }
  if (!rows.empty()) layout.first_row = body == rows.end() ? rows.back().number + 1 : body->number;
  return layout;
}

}  // namespace

std::vector<std::size_t> find_csv_column(const std::vector<std::string>& header,
                                         std::string_view name) {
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

CsvLayout find_csv_layout(const std::string& start, const std::string& file_name,
                          const std::vector<std::string>& names) {
  std::vector<Reading> readings;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    readings.push_back(read_start(start, file_name, separator));
  }
  // The likeliest separator is tried first: under another, a title might pass for the header.
  std::vector<const Reading*> order{&likeliest(readings)};
  for (const Reading& reading : readings) {
    if (reading.separator != ' ') order.push_back(&reading);
  }
  for (const Reading* reading : order) {
    for (const Row& row : reading->rows) {
      const auto in_row = [&](const auto& name) {
        return !find_csv_column(row.fields, name).empty();
      };
      if (names.empty() || !std::all_of(names.begin(), names.end(), in_row)) continue;
      return {reading->separator, row.fields, row.number + 1, row.fields.size()};
    }
  }
  return layout_by_numbers(*order.front());
}

}  // namespace mirrorflow
