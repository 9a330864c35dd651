// Each cell's shape in θ and in ω, as plain arrays.
#pragma once

#include <array>
#include <vector>

#include "mesh/cell_array.hpp"

namespace mirrorflow {

class Mesh;

/// A value for each of a rank's columns or rows, with the same margin as a plane.
class Line {
 public:
  Line() = default;
  explicit Line(int cells) : values_(padded(cells) + 2 * ArrayLayout::margin) {}

  double& operator[](int k) { return values_[ArrayLayout::margin + k]; }
  double operator[](int k) const { return values_[ArrayLayout::margin + k]; }
  const double* at(int k) const { return &values_[ArrayLayout::margin + k]; }

 private:
  std::vector<double> values_;
};

/// The sides, along one direction, of cells that are rectangles.
struct Sides {
  Line length;   ///< from vertex to vertex: zero beyond a wall
  Line inverse;  ///< of the length of the cell that each index stands for
  Line growth;   ///< the relative change of length from cell to cell
};

enum class Shape {
  rectangles,       ///< in θ and in ω
  curved_in_omega,  ///< a primal mesh under a potential that is not separable
  curved_in_theta,  ///< a mirror mesh under one
};

/// A 2 × 2 matrix, row by row.
using Matrix = std::array<double, 4>;

struct Geometry {
  /// At order 4 curved cells get the area inside parabolic sides, otherwise inside straight ones.
  /// Throws InputError if a cell has no area.
  Geometry(const Mesh& mesh, int order);

  /// The cell's area in ω, and in θ.
  double capacity(int i, int j) const {
    return shape == Shape::curved_in_omega ? 1 / inverse_curved_area(i, j)
                                           : omega[0].length[i] * omega[1].length[j];
  }
  double area(int i, int j) const {
    return shape == Shape::curved_in_theta ? 1 / inverse_curved_area(i, j)
                                           : theta[0].length[i] * theta[1].length[j];
  }
  /// H⁻¹ = ∂θ/∂ω from differences across the cell, which are finite where H is singular.
  Matrix inverse_hessian(int i, int j) const;

  Shape shape = Shape::rectangles;
  /// Whether all cells have the same capacity.
  bool even_capacity = false;
  std::array<std::array<bool, 2>, mesh_dimensions> wall{};
  Index cells{};

  /// Each is filled only if the cells are rectangles in that coordinate.
  std::array<Sides, mesh_dimensions> theta;
  std::array<Sides, mesh_dimensions> omega;
  /// In the coordinate in which the cells are curved, if any: the vertices, and 1 / area.
  std::array<CellArray, mesh_dimensions> curved_vertex;
  CellArray inverse_curved_area;
};

}  // namespace mirrorflow
