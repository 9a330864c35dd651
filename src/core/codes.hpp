#pragma once

#include "core/diagnostic.hpp"

namespace mirrorflow {

/// Each has its name and its words in wording.cpp.
enum class Code : int {
  // Input and set-up
  one_class,
  start_cut_off,
  start_too_coarse,
  quadrature,
  jump_at_seam,
  drift_overruled,
  unused_petsc_option,
  // What the monitors see on the mesh
  wall,
  collapse,
  too_thin,
  thin,
  cusp,
  jump,
  distortion,
  rise,
  balance,
  negative,
  first_order,
  // On points
  outside_the_box,
  held_back,
  jump_on_points,
  // At the end of a run
  stop_risk_missed,
  stop_risk_at_start,
  observed_not_finite,
  tolerance_missed,
  begun_without_errors,
  too_few_cells,
  coarse_run_failed,
  unsettled,
  one_scrambling,
  rerun_failed,
  no_density,
  entropy_at_kink,
  entropy_unresolved,
  entropy_with_noise,
  // Resuming
  checkpoint_damaged,
  history_incomplete,
  stepping_changed,
  change_not_applied,
  from_earlier_release,
  // Studies
  levels_without_errors,
  finest_level_in_doubt,
  no_order,
  low_order,
  levels_disagree,
  rough_reference,
  rough_limit,
  optimum_outside_bounds,
  // Failures of a step
  not_finite,
  energy_not_finite,
  step_collapsed,
  diffusion_unsolved,
  steady_unsolved,
  no_step_possible,
  step_failed,
};

}  // namespace mirrorflow
