// The loops over a rank's cells that are not part of any scheme, on either device. On the card they
// only begin, unless they return a sum.
#pragma once

#include <array>
#include <vector>

#include "mesh/cell_array.hpp"

namespace mirrorflow {

class Mesh;

struct ScaledView {
  double factor = 0;
  ConstView values;
};

/// Values that follow each other, with their first place in two arrays.
struct Stretch {
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t count = 0;
};

struct CellKernels {
  static constexpr const char* symbol = "mirrorflow_cell_kernels";

  /// out = Σ factor · values. Only the first terms may be `out` itself.
  void (*combine)(const Block& cells, View<double> out, const std::vector<ScaledView>& terms);
  void (*fill)(const Block& cells, View<double> out, double value);
  void (*divide)(const Block& cells, View<double> out, ConstView above, ConstView below);
  /// Σ a, and the sum of the negative ones without their sign.
  std::array<double, 2> (*totals)(const Block& cells, ConstView a);
  /// Σ |a − b|, Σ |a| and Σ |b|.
  std::array<double, 3> (*sizes)(const Block& cells, ConstView a, ConstView b);
  /// Σ a b.
  double (*dot)(const Block& cells, ConstView a, ConstView b);
  /// Σ (a − b)², Σ a² and Σ b².
  std::array<double, 3> (*squares)(const Block& cells, ConstView a, ConstView b);
  /// Σ mass times each x, each x², and then x₀x₁, x₀x₂ and x₁x₂.
  std::array<double, 9> (*power_sums)(const Block& cells, ConstView masses,
                                      std::array<ConstView, 3> x);
  /// Clears the cells of which either the cell or the one a step further is not `inside`.
  void (*clear_outside)(const Block& cells, Block inside, Index step, View<double> values);
  /// The list must be in the device's memory.
  void (*copy)(const Stretch* list, int count, const double* from, double* to);

  // See point_masses.hpp.
  /// m ← m + sign · δ²(m − third · δ²m) / 24 along each direction, as transfers across the faces of
  /// at most the share `most` of a cell's mass.
  void (*add_curvature)(const Mesh& mesh, double sign, double third, double most, CellArray& masses,
                        View<double> transfers);
  /// Moves point masses toward the walls, so that Σ mass · g is ∫ g dρ to fourth order for any g.
  void (*correct_at_walls)(const Mesh& mesh, View<double> masses);
  /// Likewise for a g that is not periodic, such as θ itself, across the seams.
  void (*correct_at_seams)(const Mesh& mesh, CellArray& masses);
  /// Each negative mass takes the same share of all its positive neighbours.
  void (*borrow_from_neighbours)(const Mesh& mesh, CellArray& masses,
                                 std::array<CellArray, 2>& scratch);
  /// m ← factor · max(m, 0).
  void (*cut_off)(const Block& cells, double factor, View<double> masses);
};

const CellKernels& cell_kernels(Device device);

}  // namespace mirrorflow
