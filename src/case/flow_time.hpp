// A learning rate as a change of time.
#pragma once

#include "case/case.hpp"

namespace mirrorflow {

/// The case with the rate 1 whose solution at s = ∫₀ᵗ η is this one's at t. Its end, its output
/// times and all its formulas in t are mapped. Without a learning rate it is the same case.
Case in_flow_time(Case problem);

/// Output times whose flow times are closer than this count as one, as they do where η is zero.
double flow_time_slack(const Case& problem);

}  // namespace mirrorflow
