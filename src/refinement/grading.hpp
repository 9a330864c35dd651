#pragma once

#include <vector>

#include "input/case.hpp"

namespace mirrorflow {

/// The `mesh.grading` with which the cells of the box are narrowest where the mass is, in θ and in
/// ω alike. It is 1 along a direction that would gain little. `samples` are even samples of the
/// mass in θ, at some times. The answer does not depend on the case's cells, so the levels of a
/// study and the runs of a sweep over them have meshes of one shape.
Point choose_grading(const Case& problem, const Region& box, std::vector<Points> samples);

}  // namespace mirrorflow
