// Masses at grid points, for the scheme that keeps point values of the density.
//
// The mesh is a smooth map of a uniform index, and a cell's grid point is the image of its middle.
// A *point mass* is the density there times the map's Jacobian. Sums over point masses are then the
// midpoint rule in the index, whose error falls faster than any power of the spacing if the density
// dies away before the walls. At a wall, the first point mass includes the rule's end correction.
#pragma once

#include "mesh/mesh.hpp"

namespace mirrorflow {

/// The grid points of some cells, in the mesh's coordinates. Beyond a wall they repeat the last.
GridLines grid_points(const Mesh& mesh, const Block& cells);

// All ranks call the rest. Each keeps the total mass. The first two keep every mass's sign.

/// To sixth order where the masses are smooth. No more than the share `most` of a cell's mass
/// crosses one of its faces. An infinite share suits values of either sign.
CellArray to_point_masses(const Mesh& mesh, const CellArray& cell_masses, double most = 0.5);

/// The inverse, in place. `scratch` is overwritten.
void to_cell_masses(const Mesh& mesh, CellArray& masses, CellArray& scratch);

/// Fills negative masses from their neighbours, which hardly moves a mean. Once no more than
/// `negligible` is left, that is cut off, and all masses are scaled to make up for it. Returns how
/// much was negative.
double fill_negative_masses(const Mesh& mesh, CellArray& masses, double negligible,
                            std::array<CellArray, 2>& scratch);

}  // namespace mirrorflow
