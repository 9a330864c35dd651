#include "input/tables/csv_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "input/tables/csv_reading.hpp"

namespace mirrorflow {
namespace {

using namespace csv;

std::size_t find_column(const CsvLayout& layout, const CsvRequest& request,
                        const CsvOptions& options) {
  const std::string& name = request.column;
  const Fields& header = layout.header;
  const bool numbered = !header.empty() && std::ranges::all_of(header, [](const auto& heading) {
    return heading.empty() || is_number(heading);
  });
  const std::vector<std::size_t> found = positions_of(header, name);
  const bool named = !found.empty() && !(numbered && request.typed_as_number);
  if (named && found.size() == 1) return found[0];
  if (named) {
    throw Refusal(Code::no_such_column,
                  "{}: columns {} and {} are both named \"{}\".\nRename one of them", options.file,
                  found[0] + 1, found[1] + 1, name);
  }
  const double position = to_number(name).value_or(0);
  if (position >= 1 && position <= layout.width && position == std::floor(position)) {
    return static_cast<std::size_t>(position) - 1;
  }
  if (!found.empty()) {
    throw Refusal(Code::no_such_column,
                  "{0} has no column at position {1}: they run from 1 to {2}.\nFor the column with "
                  "that name, write \"{1}\" in quotes",
                  options.file, name, layout.width);
  }
  if (header.empty()) {
    throw Refusal(
        Code::no_such_column,
        "{} has no column \"{}\": {}.\nAdd one, or give columns by position, from 1 to {}",
        options.file, name,
        options.header == false ? options.key("header") + " says that it has no header row"
                                : "no header row was found",
        layout.width);
  }
  no_such_column(layout, name, options);
}

}  // namespace

CsvLayout csv::find_csv_layout(const std::vector<Reading>& readings, const CsvOptions& options) {
  Names names;
  for (const CsvRequest& request : options.columns) {
    if (!to_number(request.column)) names.push_back(request.column);
  }
  if (!names.empty() && options.header != false) {
    if (auto layout = layout_by_names(readings, names, options)) return std::move(*layout);
  }
  // If a name is wrong, the likely header serves to say which.
  return layout_by_position(readings.front(), options);
}

void no_such_column(const CsvLayout& layout, const std::string& name, const CsvOptions& options) {
  const Names names(layout.header.begin(), layout.header.end());
  throw Refusal(Code::no_such_column,
                "{} has no column \"{}\".\nThe nearest is \"{}\". Its columns: {}", options.file,
                excerpt(name), excerpt(nearest(name, names)), excerpt(listed(names)));
}

std::vector<std::size_t> find_csv_columns(const CsvLayout& layout, const CsvOptions& options) {
  std::vector<std::size_t> positions;
  std::vector<bool> taken(layout.width);
  for (const CsvRequest& request : options.columns) {
    positions.push_back(find_column(layout, request, options));
    taken[positions.back()] = true;
  }
  for (std::size_t k = layout.has_index(); k < layout.width && options.all_columns(); ++k) {
    if (!taken[k]) positions.push_back(k);
  }
  return positions;
}

}  // namespace mirrorflow
