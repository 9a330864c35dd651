// The errors that a run states, whichever method found them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "method/quantity.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

/// The parts of a bound, by what lessens each.
struct ErrorSources {
  double size = 0;   ///< more cells or points
  double steps = 0;  ///< a lower time.tolerance
  double field = 0;  ///< a lower field.tolerance, which also raises the order of the quadrature
  double box = 0;    ///< a wider box
  /// `size` is expected to fall as this power of the cells along a side, or of the points.
  double order = 1;
};

struct ErrorBounds {
  /// The last row, without its time.
  Columns at_end() const { return {rows.back().begin() + 1, rows.back().end()}; }

  /// At increasing times, of which the last is the end: `time`, and a bound for each of the
  /// `bounded_columns`. A NaN says that the run cannot vouch for that number.
  std::vector<Columns> rows;
  /// The time from which the density is not resolved, if there is one.
  std::optional<double> unresolved_from{};
  /// What else the method has to say in the summary.
  Json details = Json::object();
  /// At the end, for each column that has a bound.
  std::map<std::string, ErrorSources> sources{};
  /// That of the further runs whose cost does not follow from the run's, as `Method::work` counts.
  double work = 0;
};

/// Rounded up to two digits, so that rounding errors in a bound do not show.
double rounded_bound(double bound);

/// As "0.41360 ± 0.00004": the value to the place of its error's first digit.
std::string with_error(double value, double error);

/// Some rows of a run's history, evenly spread over its steps however many those become.
class ThinnedHistory {
 public:
  ThinnedHistory() = default;
  explicit ThinnedHistory(const Json& stored);
  Json to_json() const;

  /// Whether the row of this step is one to `add`.
  bool wants(long step) const { return step % stride_ == 0; }
  void add(long step, Columns row);

  /// Those that were kept from before the last row's time, and then that row.
  std::vector<Columns> ending_with(Columns last) const;

 private:
  long stride_ = 1;
  std::vector<std::pair<long, Columns>> rows_;
};

}  // namespace mirrorflow
