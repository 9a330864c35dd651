// The mass that a density puts in each cell.
#pragma once

#include <functional>
#include <span>

#include "mesh/mesh.hpp"

namespace mirrorflow {

/// Fills in a density in θ at many points.
using DensityFunction = std::function<void(const Points& thetas, std::span<double> densities)>;
using PointMap = std::function<Points(const Points&)>;

/// Integrates over each cell with `points` Gauss points along each direction. No communication.
CellArray cell_masses(const Mesh& mesh, const DensityFunction& density, int points);

/// Integrates over the image of each cell under `to_theta`, which takes mesh coordinates.
/// The map is differentiated through a cubic on each cell, so it may have kinks.
CellArray mapped_masses(const Mesh& mesh, const PointMap& to_theta, const DensityFunction& density,
                        int points);

/// A rank-1 lattice rule (Sloan and Joe 1994, chapter 4). No two of its points share a coordinate,
/// so it places a jump to a small part of a cell. In two dimensions these are Fibonacci lattices.
struct LatticeRule {
  int count;
  Index generator;
};
inline constexpr LatticeRule small_lattice{233, {1, 144, 25}};
inline constexpr LatticeRule large_lattice{987, {1, 610, 64}};

/// In the mesh's coordinates.
Points lattice_in_cell(const Mesh& mesh, const Index& cell, const LatticeRule& rule);

/// Scales the masses to add up to 1, if their sum is positive and finite, and returns that sum.
double normalise(const Mesh& mesh, CellArray& masses);

}  // namespace mirrorflow
