#pragma once

#include "study/converge.hpp"

namespace mirrorflow {

/// `converge` for a case that is solved along its characteristics. Each level has more points,
/// shorter steps and a finer quadrature than the last, and states its own errors. The study checks
/// that the levels agree within those. False if it stopped early. All ranks call it.
bool converge_points(Case problem, const Refinement& refinement, const Job& job);

}  // namespace mirrorflow
