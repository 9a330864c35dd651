#pragma once

#include <optional>
#include <vector>

#include "method/warnings.hpp"
#include "mirrorflow/run.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

class Upwind;

/// What the monitors have seen of a run. It goes into the checkpoints.
struct MonitorState {
  long step = -1;       ///< the last that was looked at
  long next_check = 0;  ///< the step at which the resolution is next measured
  /// Whether a warning has put all of the run's numbers in doubt, or its entropy alone.
  bool all_in_doubt = false;
  bool entropy_in_doubt = false;
  double last_trusted = 0;  ///< the last time before all were

  std::vector<double> roughness{0};  ///< the latest, along each direction
  std::vector<double> peak_roughness{0};
  double unresolved_from = -1;  ///< negative while the density is resolved
  double cusp_exponent = 1;
  bool met_jump = false;  ///< of the confinement
  double distortion = 0;  ///< the largest of `Conductances::distortion`

  bool walls_wanted = false;
  double beyond_walls = 0;  ///< the most mass that would have lain outside the box

  // The balance of the energy, since the density was first resolved.
  bool balancing = false;
  double first_energy = 0;
  double lowest_energy = 0;
  double dissipated = 0;
  double last_dissipation = 0;
};

Json stored_form(const MonitorState& monitored);
/// A member that it lacks keeps its default.
MonitorState monitor_state_from(const Json& stored);

/// About how much would now lie outside the box, were it not for the walls.
double mass_beyond_walls(const Upwind& solver);

/// Looks at the present state, and warns if it should not be trusted. All ranks call it.
void monitor_state(const Upwind& solver, MonitorState& monitored, Warnings& warnings);

}  // namespace mirrorflow
