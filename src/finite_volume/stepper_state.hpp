#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "finite_volume/velocity/snapshot.hpp"

namespace mirrorflow {

/// How fast a part of the right-hand side changes, beside its own size.
struct Variation {
  double rate = 0;    ///< the relative change in unit time: |λ| for a mode that goes as exp(λt)
  double size = 0;    ///< in the last step
  double peak = 0;    ///< the largest size since it last began to grow
  double trough = 0;  ///< and the smallest since then
};

/// What the steps on point values carry. Work is in seconds of a nominal core.
struct Pace {
  double step = 0;         ///< the longest that the next may be, whatever its error
  double failed_step = 0;  ///< the last that was too long for its series
  double break_even = 0;   ///< if above zero, a step from this length on is implicit
  double decay = 0;        ///< the rate at which the speed has changed, if the fluxes are constant
  bool on_trial = false;   ///< whether the next step is the first such
  bool symmetric = false;  ///< see `FluxTerms`
  double work = 0;
  double work_at_trial = 0;
  long exponential_steps = 0;
  long implicit_steps = 0;
  long second_order_steps = 0;
};

/// All that a run carries from step to step beside the masses.
struct StepperState {
  double time = 0;
  long step = 0;
  double step_size = 0;
  double peak_step = 0;  ///< the longest so far
  double rate = 0;       ///< the transport's, over the last step
  double peak_rate = 0;  ///< and over all steps so far
  double stretch = 0;  ///< how far the next step may go beyond the positivity bound, if above zero
  Variation velocity{};
  Variation diffusion{};  ///< of ∂ρ/∂t by diffusion
  Variation transport{};  ///< of ∂ρ/∂t by transport, which only a given time.tolerance asks for
  double change = -1;     ///< ‖∂ρ/∂t‖₁ over the last step, if it is measured
  bool slowing = false;   ///< whether that was no more than in the step before
  bool implicit = false;  ///< whether the diffusion's fluxes carry the drift
  long implicit_steps = 0;
  long first_order_steps = 0;  ///< of the diffusion, by backward Euler
  double steady_error = 0;     ///< what the steady solver may have left, in L1
  long retaken = 0;
  long linear_iterations = 0;
  long corrected = 0;                 ///< steps whose forecast of the velocity had to be corrected
  std::vector<Snapshot> snapshots{};  ///< from which it is forecast, the present first
  Pace pace{};
};

/// As a checkpoint's `clock`. A member that it lacks keeps its default, and an entry that is no
/// member is passed over.
void to_json(nlohmann::ordered_json& stored, const StepperState& state);
void from_json(const nlohmann::ordered_json& stored, StepperState& state);

}  // namespace mirrorflow
