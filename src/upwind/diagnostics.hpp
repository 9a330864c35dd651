#pragma once

#include "mirrorflow/run.hpp"
#include "upwind/stepper.hpp"

namespace mirrorflow {

/// The history's row for the stepper's present state. All ranks call it. Throws SolverFailure if
/// the energy is not finite.
Record diagnose(const Case& problem, RightHandSide& rhs, const MeshEnergy& energy,
                const Stepper& stepper);

}  // namespace mirrorflow
