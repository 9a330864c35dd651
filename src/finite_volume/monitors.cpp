#include "finite_volume/monitors.hpp"

#include <algorithm>
#include <cmath>

#include "finite_volume/resolution.hpp"
#include "finite_volume/scheme_choice.hpp"
#include "finite_volume/upwind.hpp"

namespace mirrorflow {
namespace {

// docs/performance.md says how these were calibrated.
constexpr double wall_mass = 1e-3;  // in the cells along the walls

/// The roughness from which the entropy is in doubt. Point values bear more than averages.
double thin(const Upwind& solver) { return holds_point_values(solver.problem()) ? 0.3 : 0.15; }
/// And that from which everything is.
double too_thin(const Upwind& solver) { return thin(solver) + 0.15; }

Point deviations(const Record& record) {
  Point sizes(record.mean);
  for (std::size_t d = 0; d < sizes.size(); ++d)
    sizes[d] = std::sqrt(std::max(record.covariance[d * (sizes.size() + 1)], 0.0));
  return sizes;
}

/// Walls are part of the problem if the user has put the start against them.
bool walls_wanted(const Case& problem, const Record& start) {
  if (!problem.domain().box || start.boundary_mass <= wall_mass) return false;
  const std::optional<Region> support = problem.model().initial->support(0);
  return !support ||
         (support->lower == problem.mesh.box->lower && support->upper == problem.mesh.box->upper);
}

/// A Gaussian tail at a distance R falls off over a length σ² / R. This is that length in cells.
double tail_in_cells(const Chart& chart, const Record& record) {
  double most = 1;
  for (int d = 0; d < chart.dimension(); ++d) {
    const Axis& axis = chart.axis(d);
    for (const auto& [wall, inner] : {std::pair{0, 1}, {axis.cells(), axis.cells() - 1}}) {
      const double theta = chart.theta_along(d, axis.edge(wall));
      const double width = std::abs(theta - chart.theta_along(d, axis.edge(inner)));
      const double deviation = deviations(record)[d];
      const double length = deviation * std::min(1.0, deviation / std::abs(theta - record.mean[d]));
      if (length > most * width) most = std::min<double>(length / width, axis.cells());
    }
  }
  return most;
}

void monitor_walls(const Upwind& solver, MonitorState& monitored, Warnings& warnings) {
  const Record& record = solver.measure();
  if (record.step == 0) monitored.walls_wanted = walls_wanted(solver.problem(), record);
  if (monitored.walls_wanted) return;
  monitored.beyond_walls = std::max(monitored.beyond_walls, mass_beyond_walls(solver));
  if (record.boundary_mass <= wall_mass || warnings.given(Code::wall)) return;
  monitored.all_in_doubt = true;
  warnings.add({Code::wall,
                {{"time", record.time},
                 {"percent", 100 * record.boundary_mass},
                 {"given_box", solver.problem().domain().box.has_value()}}});
}

/// Only an attraction that does not fall off linearly toward r = 0 can gather mass in a point in
/// finite time (Bertozzi, Carrillo and Laurent 2009).
bool can_collapse(const Energy& energy) {
  const auto strength = [&](double r) { return energy.interaction_slope(r) / r; };
  return energy.interaction && strength(1e-4) > 2 * std::abs(strength(1e-2));
}

void warn_thin(const Upwind& solver, double size, MonitorState& monitored, Warnings& warnings) {
  const Energy& energy = solver.problem().model().energy;
  const double time = solver.measure().time;
  monitored.entropy_in_doubt = true;
  monitored.all_in_doubt = monitored.all_in_doubt || size > too_thin(solver);
  if (size > too_thin(solver) && monitored.unresolved_from > 0 && can_collapse(energy)) {
    warnings.add(
        {Code::collapse, {{"time", time}, {"time_of_collapse", monitored.unresolved_from}}});
  } else if (size > too_thin(solver)) {
    warnings.add({Code::too_thin, {{"time", time}, {"noisy", energy.temperature > 0}}});
  } else if (solver.finished() && !monitored.all_in_doubt) {
    warnings.add(
        {Code::thin, {{"time", monitored.unresolved_from}, {"noisy", energy.temperature > 0}}});
  }
}

void monitor_cusp(const Upwind& solver, MonitorState& monitored, Warnings& warnings) {
  const Record& record = solver.measure();
  const Chart& chart = solver.mesh().chart();
  const Cusp cusp = cusp_at_zero(chart, Point(record.mean), deviations(record));
  if (cusp.share > 0.02) monitored.cusp_exponent = std::min(monitored.cusp_exponent, cusp.exponent);
  // In θ the fitted flux integrates across the cusp, and the density has none.
  if (holds_point_values(solver.problem()) && !chart.mirror()) return;
  if (cusp.exponent > 0.28 || cusp.share < 0.1 || solver.problem().times().end == 0) return;
  monitored.all_in_doubt = true;
  warnings.add({Code::cusp,
                {{"percent", 100 * cusp.share},
                 {"mirror", chart.mirror()},
                 {"given_box", solver.problem().domain().box.has_value()}}});
}

void monitor_jumps(const Upwind& solver, MonitorState& monitored, Warnings& warnings) {
  const std::optional<ExternalPotential>& external = solver.energy().external_potential();
  if (!external || external->mass_at_jumps(solver.masses()) < 1e-7) return;
  monitored.met_jump = true;
  if (solver.stepper().state().implicit) return;
  monitored.all_in_doubt = true;
  warnings.add({Code::jump, {{"time", solver.measure().time}}});
}

void monitor_distortion(const Upwind& solver, MonitorState& monitored, Warnings& warnings) {
  const Conductances* conductances = solver.stepper().schemes().conductances();
  // The steady state does not depend on the conductances.
  if (conductances == nullptr || (solver.problem().steps.method == TimeMethod::steady &&
                                  !solver.energy().external_potential().value().tilted()))
    return;
  monitored.distortion = std::max(monitored.distortion, conductances->distortion(solver.masses()));
  if (monitored.distortion <= 0.02) return;
  monitored.all_in_doubt = true;
  warnings.add({Code::distortion});
}

void monitor_resolution(const Upwind& solver, MonitorState& monitored, Warnings& warnings) {
  const Record& record = solver.measure();
  if (record.step >= monitored.next_check) {
    // The measure costs about as much as a step, which changes less on a finer mesh.
    const MeshSettings& mesh = solver.problem().mesh;
    const long gap =
        mesh.cell_count() > 128 * 128 ? std::max(16, std::ranges::min(mesh.cells) / 32) : 1;
    monitored.next_check = record.step + std::max(gap, record.step / 16);
  } else if (!solver.finished()) {
    return;
  }
  monitored.roughness = roughness(solver.mesh(), solver.geometry(), solver.masses());
  monitored.peak_roughness.resize(monitored.roughness.size());
  for (std::size_t d = 0; d < monitored.roughness.size(); ++d)
    monitored.peak_roughness[d] = std::max(monitored.peak_roughness[d], monitored.roughness[d]);
  monitor_cusp(solver, monitored, warnings);
  monitor_distortion(solver, monitored, warnings);
  solver.energy().set_time(record.time);

  // Noise may widen a thin density again, as it does a sharp start. Without noise the harm stays.
  const bool noisy = solver.problem().model().energy.temperature > 0;
  const double size = std::ranges::max(noisy ? monitored.roughness : monitored.peak_roughness);
  // A peak of the start may hold too little mass to show in the roughness. The entropy still lacks
  // that mass times the logarithm of its width in cells, on all the meshes that are compared.
  const bool narrow = !noisy && solver.narrow_mass() > 1e-6;
  if (size <= thin(solver) && !narrow) {
    monitored.unresolved_from = -1;
    return;
  }
  if (monitored.unresolved_from < 0) monitored.unresolved_from = record.time;
  if (!noisy || solver.finished() || (monitored.unresolved_from > 0 && size > too_thin(solver)))
    warn_thin(solver, size, monitored, warnings);
}

/// The free energy of the exact solution falls, and at the rate that the dissipation gives.
void monitor_energy(const Upwind& solver, MonitorState& monitored, Warnings& warnings) {
  const Record& record = solver.measure();
  const double temperature = solver.problem().model().energy.temperature;
  // The logarithmic mean is exact for a dissipation that decays exponentially.
  const double ratio = record.dissipation / monitored.last_dissipation;
  const double mean = ratio > 0 && std::isnormal(std::log(ratio)) && std::abs(ratio - 1) > 1e-4
                          ? (record.dissipation - monitored.last_dissipation) / std::log(ratio)
                          : (record.dissipation + monitored.last_dissipation) / 2;
  monitored.dissipated += mean * record.step_size;
  monitored.last_dissipation = record.dissipation;
  monitored.lowest_energy = std::min(monitored.lowest_energy, record.energy);
  if (!monitored.balancing) {
    // Noise smooths a start with jumps at an infinite rate, which no sum over the steps follows.
    monitored.balancing = temperature == 0 || (monitored.unresolved_from < 0 && record.step >= 8);
    monitored.first_energy = monitored.lowest_energy = record.energy;
    monitored.dissipated = 0;
    return;
  }

  const double fall = monitored.first_energy - record.energy;
  const double size =
      std::max(std::abs(monitored.first_energy), std::abs(record.energy)) + temperature;
  const double rise = record.energy - monitored.lowest_energy;
  if (rise > 0.05 * (monitored.first_energy - monitored.lowest_energy) + 2e-3 * size) {
    monitored.all_in_doubt = true;
    warnings.add({Code::rise, {{"time", record.time}, {"rise", rise}}});
  }
  // With noise the discrete dissipation does not quite vanish at rest, and would add up for ever.
  const double gap =
      temperature > 0 ? fall - monitored.dissipated : std::abs(fall - monitored.dissipated);
  if (gap > 0.2 * std::max(fall, monitored.dissipated) + 2e-3 * size && !monitored.all_in_doubt) {
    monitored.all_in_doubt = true;
    warnings.add({Code::balance,
                  {{"time", record.time}, {"fall", fall}, {"dissipated", monitored.dissipated}}});
  }
}

void monitor_sign(const Record& record, const StepperState& state, Warnings& warnings) {
  if (record.min_density < 0) {
    warnings.add({Code::negative, {{"density", record.min_density}, {"time", record.time}}});
  }
  // A few such steps, as after a sharp start, do not lower the order of the whole run.
  if (state.first_order_steps > std::max(10L, record.step / 10)) {
    warnings.add({Code::first_order, {{"time", record.time}, {"steps", state.first_order_steps}}});
  }
}

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MonitorState, step, next_check, all_in_doubt, entropy_in_doubt,
                                   last_trusted, roughness, peak_roughness, unresolved_from,
                                   cusp_exponent, met_jump, distortion, walls_wanted, beyond_walls,
                                   balancing, first_energy, lowest_energy, dissipated,
                                   last_dissipation)

Json stored_form(const MonitorState& monitored) { return nlohmann::json(monitored); }

MonitorState monitor_state_from(const Json& stored) {
  nlohmann::json whole = MonitorState();
  whole.update(stored);
  return whole;
}

double mass_beyond_walls(const Upwind& solver) {
  const Record& record = solver.measure();
  return record.boundary_mass * tail_in_cells(solver.mesh().chart(), record);
}

void monitor_state(const Upwind& solver, MonitorState& monitored, Warnings& warnings) {
  const bool seen = monitored.step == solver.measure().step;
  monitored.step = solver.measure().step;
  if (!seen) monitor_walls(solver, monitored, warnings);
  monitor_resolution(solver, monitored, warnings);
  monitor_jumps(solver, monitored, warnings);
  if (!seen && solver.energy().falls()) monitor_energy(solver, monitored, warnings);
  if (!monitored.all_in_doubt) monitored.last_trusted = solver.measure().time;
  // A source may rightly turn a tail negative.
  if (!solver.problem().model().manufactured)
    monitor_sign(solver.measure(), solver.stepper().state(), warnings);
}

}  // namespace mirrorflow
