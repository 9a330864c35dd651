#include "tables/csv_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "mirrorflow/error.hpp"
#include "tables/csv_reading.hpp"

namespace mirrorflow {
namespace {

using namespace csv;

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
    return layout_by_position(*order.front(), file_name, options);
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
  return layout_by_position(*order.front(), file_name, options);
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
