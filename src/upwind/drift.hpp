#pragma once

#include "transport/diffusion.hpp"
#include "upwind/mesh_energy.hpp"
#include "upwind/stepper_state.hpp"

namespace mirrorflow {

/// Whether the next step of a case with noise should leave the drift to the implicit fluxes.
bool drift_is_implicit(const Case& problem, const MeshEnergy& energy, const StepperState& state,
                       const Diffusion::Activity& activity);

}  // namespace mirrorflow
