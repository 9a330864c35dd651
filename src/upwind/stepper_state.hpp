#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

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

/// As a checkpoint's `clock`. A member that it lacks keeps its default, and an entry that is no
/// member is passed over.
void to_json(nlohmann::ordered_json& stored, const StepperState& state);
void from_json(const nlohmann::ordered_json& stored, StepperState& state);

}  // namespace mirrorflow
