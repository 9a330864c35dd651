// Passes over the coordinates of many points. Each reads its arrays once.
#pragma once

#include <span>

namespace mirrorflow {

struct ScaledArray {
  double factor;
  const double* entries;
};

/// Sets `sums` to the sum of the terms, of which it may be one. An entry does not depend on its
/// place, and a NaN is passed on even by a factor of zero.
void combine_arrays(std::span<const ScaledArray> terms, std::span<double> sums);

struct WeightedSums {
  double first;   ///< Σ mass · x
  double second;  ///< Σ mass · x²
  double change;  ///< Σ mass · (y − x)²
};

/// With x and y multiplied by `factor`.
WeightedSums weighted_sums(std::span<const double> masses, const double* x, const double* y,
                           double factor = 1);

}  // namespace mirrorflow
