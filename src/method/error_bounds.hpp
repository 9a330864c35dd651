// The errors that a run states, whichever method found them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "method/quantity.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

struct ErrorBounds {
  /// At increasing times, of which the last is the end: `time`, and a bound for each of the
  /// `bounded_columns`. A NaN says that the run cannot vouch for that number.
  std::vector<Columns> rows;
  /// The time from which the density is not resolved, if there is one.
  std::optional<double> unresolved_from{};
  /// What else the method has to say in the summary.
  Json details = Json::object();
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
