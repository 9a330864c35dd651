// The one rule by which the columns of a table of inputs or of test rows are matched to those of
// the training table.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>

#include "core/failure.hpp"
#include "input/tables/csv_reading.hpp"

namespace mirrorflow {
namespace {

using namespace csv;
using Positions = std::vector<std::size_t>;

std::size_t decimals_of(std::string_view number) {
  return number.size() - std::min(number.find_last_of(".,"), number.size());
}

/// How a field compares with the numbers below it.
struct Likeness {
  bool in_reach = false;  ///< it is as far from their range as that is wide, at most
  bool as_short = false;  ///< one of them has no more decimals
};

Likeness likeness(std::span<const Row> rows, std::size_t k) {
  const std::optional<double> first = any_number(rows[0].fields[k]);
  Likeness found;
  double least = INFINITY;
  double greatest = -INFINITY;
  for (const Row& row : rows.subspan(1)) {
    const std::optional<double> value = any_number(row.field(k));
    if (!value) continue;
    least = std::min(least, *value);
    greatest = std::max(greatest, *value);
    found.as_short = found.as_short || decimals_of(row.fields[k]) <= decimals_of(rows[0].fields[k]);
  }
  const double reach = std::max(greatest - least, 1.0);
  found.in_reach = first && *first >= least - reach && *first <= greatest + reach;
  return found;
}

auto is_among(const Fields& fields) {
  return [&](std::string_view name) { return !positions_of(fields, name).empty(); };
}

CsvLayout with_rows(CsvLayout layout, const CsvOptions& options) {
  if (layout.width == 0) throw Refusal(Code::no_rows, "{} has no rows of data", options.file);
  return layout;
}

/// Of a file whose columns the options request.
CsvLayout layout_for_requests(const std::vector<Reading>& readings, const CsvOptions& options) {
  Names names;
  for (const CsvRequest& request : options.columns) {
    if (!to_number(request.column)) names.push_back(request.column);
  }
  if (!names.empty() && options.header != false) {
    if (auto layout = layout_by_names(readings, names, options)) return std::move(*layout);
  }
  // If a name is wrong, the likely header serves to say which.
  return with_rows(layout_by_position(readings.front(), options), options);
}

class Matcher {
 public:
  Matcher(std::vector<Reading> readings, CsvOptions& options)
      : options_(options), known_(options.like.value()), readings_(std::move(readings)) {
    for (const KnownColumns::Column& column : known_.columns) {
      if (!column.name.empty()) names_.push_back(column.name);
    }
  }

  Positions in_array(const CsvLayout& layout) {
    if (!names_.empty() && std::ranges::all_of(names_, is_among(layout.header)))
      return by_name(layout);
    require_one_unnamed(layout);
    return places_in(0, layout.width, layout.width);
  }

  std::pair<CsvLayout, Positions> in_file() {
    if (!names_.empty() && options_.header != false) {
      if (std::optional<CsvLayout> layout = layout_by_names(readings_, names_, options_)) {
        require_header_certain(*layout);
        return {*layout,
                options_.columns.empty() ? by_name(*layout) : find_csv_columns(*layout, options_)};
      }
    }
    if (!options_.columns.empty()) {
      const CsvLayout layout = layout_for_requests(readings_, options_);
      if (layout.header.empty()) require_first_row_certain(layout);
      return {layout, find_csv_columns(layout, options_)};
    }
    const CsvLayout whole = with_rows(layout_by_position(readings_.front(), options_), options_);
    require_one_unnamed(whole);
    if (whole.header.empty()) require_first_row_certain(whole);
    // The keys of a test file are the training table's, whose positions then count an index too.
    const std::size_t index = whole.has_index() && (known_.may_stand_alone || !options_.row_names);
    const std::size_t all = whole.header.empty() ? readings_.front().count : whole.width;
    const Positions positions =
        places_in(index, all - index, std::min(all, readings_.front().width) - index);
    for (std::size_t c = 0; c < positions.size(); ++c)
      request(std::to_string(positions[c] + 1), c, true);
    CsvLayout layout = layout_by_position(readings_.front(), options_);
    // A column that is empty in every row is then reported as such.
    layout.width = std::max(layout.width, layout.header.empty() ? readings_.front().count : 0);
    return {layout, find_csv_columns(layout, options_)};
  }

 private:
  void request(std::string column, std::size_t c, bool position) {
    options_.columns.push_back({std::move(column), known_.columns[c].may_name_classes, position});
  }

  bool names_are_numbers() const {
    return !names_.empty() && std::ranges::all_of(names_, [](auto n) { return !!any_number(n); });
  }

  Refusal header_doubt(const Row& row) const {
    return Refusal(Code::doubtful_row,
                   "{}: \"{}\" may be a header, since the training table's columns are "
                   "named by numbers.\nSet {} to true if it is, and to false if the row is data",
                   options_.row(row.number), excerpt(row.text), options_.key("header"));
  }

  /// Names that are numbers could be a row of data, if each is like the values below it.
  void require_header_certain(const CsvLayout& layout) const {
    if (options_.header || !names_are_numbers() || layout.has_index()) return;
    const auto& rows = std::ranges::find(readings_, layout.separator, &Reading::separator)->rows;
    const auto header = std::ranges::find(rows, layout.header_row, &Row::number);
    for (std::size_t k = 0; k < header->fields.size(); ++k) {
      const auto [in_reach, as_short] = likeness({header, rows.end()}, k);
      if (!in_reach || !as_short) return;
    }
    throw header_doubt(*header);
  }

  /// A name that the training table had twice, or not at all, must stand where it stood there.
  Positions by_name(const CsvLayout& layout) {
    Positions positions;
    std::map<std::size_t, std::string_view> taken;
    for (const auto& [name, position, classes] : known_.columns) {
      const Positions found = positions_of(layout.header, name);
      const bool unique = !name.empty() && std::ranges::count(names_, name) == 1;
      if (found.empty()) no_such_column(layout, name, options_);
      if (unique ? found.size() > 1 : std::ranges::count(found, position) == 0) {
        throw Refusal(
            Code::ambiguous_column,
            "{}: the name `name=\"{}\"` does not tell which column is meant.\nGive each column "
            "of this table and of the training table a name of its own",
            options_.file, excerpt(name));
      }
      positions.push_back(unique ? found[0] : position);
      if (const auto [other, added] = taken.emplace(positions.back(), name); other->second != name)
        throw Refusal(Code::ambiguous_column,
                      "{} has one column for both `name=\"{}\"` and `other_name=\"{}\"`",
                      options_.file, excerpt(other->second), excerpt(name));
      request(name, positions.size() - 1, false);
    }
    return positions;
  }

  /// Not all the names were found. That will do only if one of the tables has no names.
  void require_one_unnamed(const CsvLayout& whole) const {
    const bool named = std::ranges::any_of(whole.header, [](auto& name) { return !name.empty(); });
    if (!named || names_.empty()) return;
    if (known_.placeholders && std::ranges::none_of(names_, is_among(whole.header))) return;
    const auto absent = std::ranges::find_if_not(names_, is_among(whole.header));
    no_such_column(whole, std::string(absent == names_.end() ? names_[0] : *absent), options_);
  }

  /// Where the names are numbers, other numbers in the first row may be other names.
  void require_first_row_certain(const CsvLayout& whole) const {
    if (options_.header || !names_are_numbers()) return;
    const auto& rows = readings_.front().rows;
    const auto first = std::ranges::find(rows, whole.first_row, &Row::number);
    if (first == rows.end()) return;
    bool stands_out = rows.end() - first > 1;
    for (std::size_t k = 0; k < first->fields.size(); ++k) {
      const auto [in_reach, as_short] = likeness({first, rows.end()}, k);
      const bool integer = decimals_of(first->fields[k]) == 0;
      stands_out =
          stands_out && (integer ? !in_reach || !as_short : !in_reach && rows.end() - first > 2);
    }
    if (stands_out || std::ranges::any_of(names_, is_among(first->fields)))
      throw header_doubt(*first);
  }

  /// Among `all` columns after any index, of which the first `filled` have values.
  Positions places_in(std::size_t index, std::size_t all, std::size_t filled) const {
    Positions positions(known_.columns.size());
    std::iota(positions.begin(), positions.end(), index);
    const bool alone = known_.may_stand_alone && all == positions.size();
    if (alone ? all == known_.most  // as the training array, whose columns the case may reorder
              : all >= known_.fewest && filled <= known_.most &&
                    (!known_.only_beside_empty || filled < known_.fewest)) {
      for (std::size_t c = 0; c < positions.size(); ++c)
        positions[c] = known_.columns[c].position + index;
      return positions;
    }
    if (alone || (known_.may_stand_alone && filled == positions.size())) return positions;
    if (!known_.may_stand_alone) {
      throw Refusal(
          Code::size_mismatch,
          "{} has `columns={}` column(s) without names, and is not known to be laid out as the "
          "training table is.\nGive it a header row with that table's names",
          options_.file, all);
    }
    throw Refusal(
        Code::size_mismatch, "{} has `columns={}` column(s), but there are `inputs={}` features{}",
        options_.file, all, positions.size(),
        Message(readings_.empty()
                    ? ""
                    : ".\nSay which with `--set data.features=NAME,NAME`, or by their positions"));
  }

  CsvOptions& options_;
  const KnownColumns& known_;
  std::vector<Reading> readings_;
  Names names_;
};

}  // namespace

std::pair<CsvLayout, Positions> find_csv_table(const std::string& start, CsvOptions& options) {
  if (options.like) return Matcher(readings_of(start, options), options).in_file();
  const CsvLayout layout = layout_for_requests(readings_of(start, options), options);
  return {layout, find_csv_columns(layout, options)};
}

Positions find_array_columns(const CsvLayout& layout, CsvOptions& options) {
  return options.like && options.columns.empty() ? Matcher({}, options).in_array(layout)
                                                 : find_csv_columns(layout, options);
}

}  // namespace mirrorflow
