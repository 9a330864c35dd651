#pragma once

#include "core/diagnostic.hpp"

namespace mirrorflow {

/// Each has its name in wording.cpp. So have its words, unless each of several checks has its own.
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
  entropy_tolerance_missed,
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
  diverged,
  // Refusals of the command line, and of a case
  bad_usage,
  bad_option,
  option_conflict,
  bad_toml,
  unknown_key,
  missing_key,
  bad_value,
  key_conflict,
  bad_formula,
  over_limit,
  // Of a file that is read
  unreadable_file,
  damaged_file,
  later_format,
  bad_table,
  doubtful_row,
  no_such_column,
  bad_label,
  // Of a result folder
  folder_taken,
  folder_in_use,
  in_the_way,
  input_at_risk,
  through_link,
  unwritable,
  no_results,
  other_case,
  past_the_end,
  // Of a problem that cannot be solved as it is posed
  bad_start,
  bad_mesh,
  undefined_value,
  unsupported,
  out_of_reach,
  // Any other
  out_of_memory,
  bad_input,
  failed,
};

}  // namespace mirrorflow
