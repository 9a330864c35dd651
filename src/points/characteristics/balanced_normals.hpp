#pragma once

#include <span>

#include "core/communicator.hpp"
#include "core/point.hpp"

namespace mirrorflow {

/// Reduces the variance that a step's noise adds to the means over a set of `total` points.
///
/// To second order, the noise along an axis changes the mean of f by Σ mass · (a z + b (z² − 1))
/// over the points, where a and b are derivatives of f along that axis. So the points are sorted by
/// their `places` into narrow slabs across each axis, and within a slab the normals z are made to
/// have mean 0 and variance 1. What is left comes from the change of a and b within a slab. Each
/// point's own noise keeps its mean and its variance.
/// All ranks call its functions.
struct Balance {
  const DeviceArray& masses;
  std::size_t total;
  const Communicator& ranks;

  /// Adds the balanced normals, times a deviation for each axis, to `moved`, which may be the
  /// places.
  void add(const Points& places, const Points& normals, std::span<const double> deviations,
           Points& moved) const;
  Points operator()(const Points& places, const Points& normals) const;
};

}  // namespace mirrorflow
