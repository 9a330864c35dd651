// Starts that are narrower than a cell. They are taken as many weighted points, and deposited.
#pragma once

#include "finite_volume/cloud_in_cell.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

/// The cells that a deviation must span, for samples of a normal density to have its moments to
/// about 1e-4.
inline constexpr double narrow_deviation = 0.8;

/// A part of θ, as the image of a box under origin + Σ z_k sides[k], with −1 < z_k < 1.
struct Frame {
  Point origin;
  std::vector<Point> sides;

  Point at(const Point& z) const;
  /// The most cells, in any direction, that side k crosses from −z to z.
  double cells_along(std::size_t k, double z, const Chart& chart) const;
};

Frame frame_of(const Region& box);

/// Of `count` equal parts of an interval.
std::vector<double> midpoints(double lower, double upper, double count);

/// By the midpoint rule, with several points in each cell.
WeightedPoints sampled(const InitialDensity& initial, const Frame& frame, const Chart& chart);

/// For one Gaussian, or a uniform start. False for any other.
bool is_narrow(const InitialDensity& initial, const Chart& chart);
/// This rank's masses of such a start.
CellArray deposited(const InitialDensity& initial, const Mesh& mesh);

}  // namespace mirrorflow
