// What the upwind scheme says about its set-up, and when it cannot go on.
#pragma once

#include <string>

#include "finite_volume/right_hand_side.hpp"

namespace mirrorflow {

/// The case must have a box.
std::string mesh_text(const Case& problem, const Partition& partition);
std::string field_text(const FieldReport& report);

// Each throws SolverFailure, and all ranks call it.

/// Names the first place where the masses or the velocity are not finite.
[[noreturn]] void fail_not_finite(const RightHandSide& rhs, const CellArray& masses, double time);
/// Names the place where the flow crosses cells fastest.
[[noreturn]] void fail_step_collapsed(const Case& problem, RightHandSide& rhs, double time,
                                      double longest);

}  // namespace mirrorflow
