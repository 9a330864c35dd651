// Between points and a uniform lattice of up to three dimensions, by Lagrange's polynomials through
// the eight nearest nodes along each axis. A lattice's first axis runs fastest. Points may have
// further coordinates after the lattice's.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "core/point.hpp"

namespace mirrorflow {

/// Node k of axis d lies at (first[d] + k) · spacing[d].
struct Lattice {
  static constexpr int stencil = 8;
  static constexpr int most_dimensions = 3;
  static constexpr int farthest_node = 1 << 20;

  int dimension = 0;
  std::array<double, most_dimensions> spacing{};
  std::array<double, most_dimensions> first{};
  std::array<long, most_dimensions> counts{1, 1, 1};

  std::size_t size() const { return counts[0] * counts[1] * counts[2]; }
  /// Lays axis d over an interval, with its stencils, and returns the count. That is NaN if the
  /// nodes are too many or too far out to be numbered.
  double cover(int d, double lowest, double highest, double step);
};

/// Adds each point's mass to the nodes: the transpose of interpolation.
void spread_to_lattice(const Lattice& lattice, const Points& points, std::span<const double> masses,
                       std::span<double> node_masses);

/// Interpolates as many functions as `values` has coordinates, whose values at the nodes follow
/// each other. Unless `slopes` is empty, it gets each one's gradient.
void interpolate_lattice(const Lattice& lattice, const double* node_values, const Points& points,
                         Points& values, std::span<Points> slopes);

/// Sets the byte of each node that some point uses to 1.
void mark_stencils(const Lattice& lattice, const Points& points, std::span<unsigned char> marks);

/// A part of each of some rows of floats or doubles. Its width is a multiple of the widest vector.
struct NodeRows {
  std::span<const std::byte* const> rows;
  bool single;
  int first;
  int width;
};

/// Adds Σ weight · row to `sums`.
void add_node_rows(const NodeRows& rows, const double* weights, double* sums);
/// The product of every row with each of some vectors in turn.
void dot_node_rows(const NodeRows& rows, int count, const double* vectors, double* products);

}  // namespace mirrorflow
