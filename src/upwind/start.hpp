#pragma once

#include <string>
#include <vector>

#include "case/case.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

/// The Gauss points along each side of a cell with which a start is averaged.
int start_points(const InitialDensity& initial, int order);

/// The start's masses, normalised on the mesh. Adds a warning if the mesh loses a part of it.
Plane initial_masses(const Case& problem, const Mesh& mesh, std::vector<std::string>& warnings);

}  // namespace mirrorflow
