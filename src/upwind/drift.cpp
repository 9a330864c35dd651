#include "upwind/drift.hpp"

#include <algorithm>

namespace mirrorflow {

/// At a cell Péclet number P the fitted fluxes add a diffusion of about τP²/12, which smears a
/// front that travels. It does no harm to the part of the drift that the diffusion balances.
bool drift_is_implicit(const Case& problem, const MeshEnergy& energy, const StepperState& state,
                       const Diffusion::Activity& activity) {
  if (problem.time.method == TimeMethod::steady) return true;
  if (!has_potential_values(problem)) return false;
  if (problem.scheme.drift != Drift::automatic)
    return problem.scheme.drift == Drift::with_diffusion;
  if (energy.needs_values() || noise_jumps_at_seam(problem)) return true;
  // Picard's iterations must all take the same steps.
  if (problem.time.method == TimeMethod::picard) return false;
  double peclet = activity.peclet;
  // A density that is too narrow for the cells looks out of balance even at rest. The speed at
  // which it changes, over that at which it would spread, is the Péclet number of its true motion.
  if (state.change >= 0 && !energy.scheduled())
    peclet = std::min(peclet, state.change / std::ranges::min(activity.spreading));
  return peclet <= problem.scheme.max_peclet * (state.implicit ? 1.25 : 1);
}

}  // namespace mirrorflow
