// The error of one set of points, from the values that smaller independent sets give.
#pragma once

#include <span>

namespace mirrorflow {

/// How some independent sets of the same size deviate from a value.
struct Deviations {
  Deviations() = default;
  Deviations(std::span<const double> values, double centre);

  /// Of their mean.
  double standard_error() const;
  /// The half-width of Student's interval for one more deviation.
  double interval() const;

  double count = 0;
  double mean = 0;
  double root_mean_square = 0;
};

/// The power of the points as which the deviations fall, from sets that have `ratio` times fewer.
/// It is not finite if either has none.
double observed_order(const Deviations& small, const Deviations& smaller, double ratio);

/// The power by which to extrapolate a column's deviations to more points, given its own observed
/// order and those of all the columns.
double cautious_order(double own, std::span<const double> all, bool many_dimensions);

}  // namespace mirrorflow
