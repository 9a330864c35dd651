// The density of the points on a mesh in θ, for up to three parameters.
#pragma once

#include <optional>

#include "points/characteristics/density_tracer.hpp"

namespace mirrorflow {

/// Work that needs many numbers for each cell takes so many cells at a time.
inline constexpr std::size_t cells_at_once = 1 << 18;

/// The same on every rank. The first coordinate runs fastest.
struct MeshDensity {
  Region box;
  std::vector<int> cells;
  std::vector<double> densities{};

  std::size_t size() const;
  double cell_volume() const;
  /// Of `count` cells, from `first` on and `gap` apart.
  Points centres(std::size_t first, std::size_t count, std::size_t gap = 1) const;
};

/// The case's own, up to a limit.
std::vector<int> frame_cells(const Case& problem);

// All ranks call these. The mesh has the case's box if that is in θ, and otherwise holds the
// points.

/// From the points' masses, each shared among the nearest cells. It has no more cells than the
/// points can fill.
MeshDensity counted_density(const Dynamics& dynamics, const PointSets& sets);

/// On the case's cells, by tracing each centre back to the start. That has no noise, but misses
/// what is thinner than a cell. So it is empty unless its masses agree with the points'.
std::optional<MeshDensity> traced_density(const Dynamics& dynamics, const PointSets& sets,
                                          const DensityTracer& tracer);

}  // namespace mirrorflow
