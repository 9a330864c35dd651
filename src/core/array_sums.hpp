// Passes over the coordinates of many points, on any device. Each reads its arrays once.
#pragma once

#include <span>
#include <vector>

#include "core/point.hpp"

namespace mirrorflow {

struct ScaledArray {
  double factor;
  const double* entries;
};

/// Sets `sums` to the sum of up to seven terms, of which it may be one. An entry does not depend on
/// its place, and a NaN is passed on even by a factor of zero.
void combine_arrays(std::span<const ScaledArray> terms, std::span<double> sums, Device device);
inline void combine_arrays(std::span<const ScaledArray> terms, DeviceArray& sums) {
  combine_arrays(terms, sums, sums.device());
}

/// `sums` += `factor` · `points`.
void add_multiple(double factor, const Points& points, Points& sums);

void fill_array(double value, DeviceArray& array);

double dot_product(const DeviceArray& first, const DeviceArray& second);
/// The same for each of some points.
DeviceArray dot_products(const Points& first, const Points& second);
/// It passes over NaNs.
double largest_size(const DeviceArray& array);
bool all_finite(const DeviceArray& array);

/// Σ mass · x and Σ mass · x², for each axis in turn.
std::vector<double> weighted_powers(std::span<const double> masses, const Points& points);

}  // namespace mirrorflow
