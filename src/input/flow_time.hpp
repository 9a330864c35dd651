// A learning rate as a change of time.
#pragma once

#include "input/case.hpp"

namespace mirrorflow {

/// Those of the energy and the velocity that use t.
std::vector<Formula> formulas_in_time(const Model& model);

/// The case with the rate 1 whose solution at s = ∫₀ᵗ η is this one's at t. Its end, its output
/// times and all its formulas in t are mapped. Without a learning rate it is the same case.
Case in_flow_time(Case problem);

/// Output times whose flow times differ only by rounding count as one, as they do where η is zero.
inline bool is_later_flow_time(double flow, double than) { return flow > than * (1 + 1e-12); }

}  // namespace mirrorflow
