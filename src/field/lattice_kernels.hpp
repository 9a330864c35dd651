// Between points and a uniform lattice of up to three dimensions, by Lagrange's polynomials through
// the eight nearest nodes along each axis. A lattice's first axis runs fastest.
#pragma once

#include <array>
#include <span>

#include "core/point.hpp"

namespace mirrorflow {

/// Node k of axis d lies at (first[d] + k) · spacing[d].
struct Lattice {
  static constexpr int stencil = 8;
  static constexpr int most_dimensions = 3;

  int dimension = 0;
  std::array<double, most_dimensions> spacing{};
  std::array<double, most_dimensions> first{};
  std::array<long, most_dimensions> counts{1, 1, 1};

  std::size_t size() const { return counts[0] * counts[1] * counts[2]; }
};

/// Adds each point's mass to the nodes: the transpose of interpolation.
void spread_to_lattice(const Lattice& lattice, const Points& points, std::span<const double> masses,
                       std::span<double> node_masses);

/// Adds the interpolant of one value a node to `values`. Unless `slopes` is null, it gets the
/// interpolant's gradient.
void interpolate_lattice(const Lattice& lattice, const double* node_values, const Points& points,
                         double* values, Points* slopes);

}  // namespace mirrorflow
