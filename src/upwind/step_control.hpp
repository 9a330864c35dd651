#pragma once

#include "case/case.hpp"
#include "upwind/stepper_state.hpp"

namespace mirrorflow {

struct Step {
  double size = 0;
  double end = 0;  ///< the time after it: exactly an output time, if it reaches one
};

/// The longest step that is likely to keep the bound in every stage, and to be accurate.
/// `step_bound_factor` is the whole step over the transport's longest Euler step.
double longest_step(const Case& problem, const StepperState& state, double step_bound_factor,
                    double diffusion_rate);

/// Divides the time to the next output time evenly, so that no step is a sliver.
Step next_step(const Case& problem, double time, double longest);

}  // namespace mirrorflow
