#include "upwind/diagnostics.hpp"

#include <cmath>
#include <numeric>

#include "core/subnormals.hpp"
#include "method/stop_risk.hpp"
#include "upwind/messages.hpp"

namespace mirrorflow {
namespace {

double boundary_mass(const Geometry& geometry, const CellArray& masses) {
  const Index cells = geometry.cells;
  double sum = 0;
  for (int j = 0; j < cells[1]; ++j) {
    const double* row = masses.rows()[j];
    if ((j == 0 && geometry.wall[1][0]) || (j == cells[1] - 1 && geometry.wall[1][1])) {
      sum += std::reduce(row, row + cells[0]);
    } else {
      sum += (geometry.wall[0][0] ? row[0] : 0) + (geometry.wall[0][1] ? row[cells[0] - 1] : 0);
    }
  }
  return sum;
}

}  // namespace

Record diagnose(const Case& problem, RightHandSide& rhs, const MeshEnergy& energy,
                const Stepper& stepper) {
  const FlushSubnormals flush;
  const Model& model = problem.model;
  const Communicator& ranks = rhs.mesh().ranks();
  const Moments moments = rhs.field().moments(stepper.masses());
  const auto timer = rhs.phases().time(Phase::reduce);
  const CellSums& sums = stepper.cell_sums();
  const bool noisy = model.energy.temperature > 0;
  // With noise the external energy is the implicit scheme's, which sees jumps.
  double external = 0;
  for_each(noisy ? rhs.mesh().cells() : Block{},
           [&](int i, int j) { external += stepper.masses()(i, j) * energy.external()(i, j); });
  std::array totals{external, sums.mass, sums.dissipation, sums.entropy,
                    boundary_mass(rhs.geometry(), stepper.masses())};
  ranks.sum(totals);
  const auto [external_energy, mass, dissipation, entropy, at_walls] = totals;
  const StepperState& state = stepper.state();
  const double temperature = model.energy.at(state.time).temperature;
  const double potential_energy =
      moments.potential_energy + (noisy ? external_energy - moments.external_energy : 0);
  Record record{.time = state.time,
                .step = state.step,
                .step_size = state.step_size,
                .risk = moments.risk,
                .energy = moments.risk + potential_energy - temperature * entropy,
                .dissipation = noisy ? stepper.diffusion_activity().dissipation : dissipation,
                .entropy = entropy,
                .mass = mass,
                .min_density = 0 - ranks.max(-sums.min_density),
                .boundary_mass = at_walls,
                .mean = {moments.mean[0], moments.mean[1]},
                .covariance = {moments.variance[0], moments.covariance, moments.covariance,
                               moments.variance[1]},
                .linear_iterations = state.linear_iterations};
  if (!std::isfinite(record.energy)) fail_energy_not_finite(state.time);
  record.further_columns =
      rhs.field().scores(stepper.steady() || reached_stop_risk(problem, record.risk) ||
                         std::ranges::binary_search(problem.output.times, state.time));
  return record;
}

}  // namespace mirrorflow
