#pragma once

#include <vector>

#include "case/case.hpp"
#include "mesh_field/snapshot.hpp"

namespace mirrorflow {

/// All that a run carries from step to step beside the masses.
struct StepperState {
  double time = 0;
  long step = 0;
  double step_size = 0;
  double peak_step = 0;  ///< the longest so far
  double rate = 0;       ///< the transport's, over the last step
  double peak_rate = 0;  ///< and over all steps so far
  double stiffness = 0;  ///< the velocity's relative change in unit time
  double change = -1;    ///< ‖∂ρ/∂t‖₁ over the last step, if it is measured
  long retaken = 0;
  long linear_iterations = 0;
  long corrected = 0;                 ///< steps whose forecast of the velocity had to be corrected
  std::vector<Snapshot> snapshots{};  ///< from which it is forecast, the present first
};

struct Step {
  double size = 0;
  double end = 0;  ///< the time after it: exactly an output time, if it reaches one
};

/// The longest step that is likely to keep the bound in every stage, and to be accurate.
/// `gain` is the whole step over the transport's longest Euler step.
double longest_step(const Case& problem, const StepperState& clock, double gain,
                    double diffusion_rate);

/// Divides the time to the next output time evenly, so that no step is a sliver.
Step next_step(const Case& problem, double time, double longest);

}  // namespace mirrorflow
