#include "input/tables/csv_layout.hpp"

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
    throw Refusal(Code::ambiguous_column,
                  "{}: columns `column={}` and `other_column={}` are both named "
                  "`name=\"{}\"`.\nRename one of them",
                  options.file, found[0] + 1, found[1] + 1, name);
  }
  const double position = to_number(name).value_or(0);
  if (position >= 1 && position <= layout.width && position == std::floor(position)) {
    return static_cast<std::size_t>(position) - 1;
  }
  if (!found.empty()) {
    throw Refusal(Code::no_such_column,
                  "{0} has no column at position `position={1}`: they run from 1 to "
                  "`columns={2}`.\nFor the column with "
                  "that name, write `nearest=\"{1}\"` in quotes",
                  options.file, name, layout.width);
  }
  if (header.empty()) {
    throw Refusal(Code::no_such_column,
                  "{} has no column `name=\"{}\"`: {}.\nAdd one, or give columns by position, from "
                  "1 to `columns={}`",
                  options.file, name,
                  options.header == false
                      ? Message("{} says that it has no header row", options.key("header"))
                      : "no header row was found",
                  layout.width);
  }
  no_such_column(layout, name, options);
}

}  // namespace

void no_such_column(const CsvLayout& layout, const std::string& name, const CsvOptions& options) {
  const Names names(layout.header.begin(), layout.header.end());
  throw Refusal(
      Code::no_such_column,
      "{} has no column `name=\"{}\"`.\nThe nearest is `nearest=\"{}\"`. Its columns: `names={}`",
      options.file, excerpt(name), excerpt(nearest(name, names)), excerpt(listed(names)));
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
