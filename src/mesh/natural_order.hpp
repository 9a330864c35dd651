// The cells in the order of a file: row by row over the whole mesh, with an equal share of the
// last direction on each rank. All ranks call each function.
#pragma once

#include <span>
#include <vector>

#include "mesh/mesh.hpp"

namespace mirrorflow {

/// The number of cells in this rank's share.
std::size_t natural_share(const Mesh& mesh);

std::vector<double> to_natural_order(const Mesh& mesh, const CellArray& array);
CellArray from_natural_order(const Mesh& mesh, std::span<const double> share);

}  // namespace mirrorflow
