// Each cell's shape in θ and in ω, as plain arrays.
#pragma once

#include <array>

#include "core/small_matrix.hpp"
#include "mesh/cell_array.hpp"

namespace mirrorflow {

class Mesh;

/// A value for each of a rank's cells along one direction, with the same margin as a `CellArray`.
class Line {
 public:
  Line() = default;
  Line(int cells, Device device) : values_(padded(cells) + 2 * ArrayLayout::margin, device) {}

  double& operator[](int k) { return values_[ArrayLayout::margin + k]; }
  double operator[](int k) const { return values_[ArrayLayout::margin + k]; }
  const double* at(int k) const { return &values_[ArrayLayout::margin + k]; }

 private:
  DeviceArray values_;
};

/// The sides, along one direction, of cells that are rectangles.
struct Sides {
  Line length;   ///< from vertex to vertex: zero beyond a wall
  Line inverse;  ///< of the length of the cell that each index stands for
  Line growth;   ///< the relative change of length from cell to cell
};

/// Along a direction that the mesh lacks, the one cell has the length 1.
using AllSides = std::array<Sides, most_mesh_dimensions>;

enum class Shape {
  rectangles,       ///< in θ and in ω
  curved_in_omega,  ///< a primal mesh under a potential that is not separable, in two dimensions
  curved_in_theta,  ///< a mirror mesh under one
};

struct Geometry {
  /// At order 4 curved cells in two dimensions get the area inside parabolic sides. All others get
  /// the volume inside straight edges. Throws InputError if a cell has none.
  Geometry(const Mesh& mesh, int order);

  /// The cell's volume in ω, and in θ.
  double capacity(const Index& cell) const {
    return shape == Shape::curved_in_omega ? 1 / inverse_curved_volume[cell] : product(omega, cell);
  }
  double volume(const Index& cell) const {
    return shape == Shape::curved_in_theta ? 1 / inverse_curved_volume[cell] : product(theta, cell);
  }
  CellArray volumes() const;
  /// H⁻¹ = ∂θ/∂ω from differences across the cell, which are finite where H is singular.
  Matrix inverse_hessian(const Index& cell) const;

  int dimension = 0;
  Device device;
  Shape shape = Shape::rectangles;
  /// Whether all cells have the same capacity.
  bool even_capacity = false;
  std::array<std::array<bool, 2>, most_mesh_dimensions> wall{};
  Index cells{};

  /// Each is filled only if the cells are rectangles in that coordinate.
  AllSides theta;
  AllSides omega;
  /// In the coordinate in which the cells are curved, if any: the vertices, and 1 / volume.
  std::array<CellArray, most_mesh_dimensions> curved_vertex;
  CellArray inverse_curved_volume;

 private:
  static double product(const AllSides& sides, const Index& cell) {
    return sides[0].length[cell[0]] * (sides[1].length[cell[1]] * sides[2].length[cell[2]]);
  }
};

}  // namespace mirrorflow
