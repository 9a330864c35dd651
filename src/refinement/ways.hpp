// The ways to solve a case that its keys leave open: the mesh in either coordinates, and points.
#pragma once

#include <string>
#include <vector>

#include "input/case.hpp"

namespace mirrorflow {

/// Why points are tried ahead of a mesh, where both may serve. Empty if they are not.
std::string why_points_first(const Model& model);

/// The case with the method and the coordinates of each way, the most promising first.
std::vector<Case> ways_to_solve(const Case& problem);

bool same_way(const Case& one, const Case& other);

}  // namespace mirrorflow
