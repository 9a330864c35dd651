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
  for_each_row({{}, cells}, [&](const Index& first) {
    const double* row = &masses[first];
    const auto along_wall = [&](int d) {
      return (first[d] == 0 && geometry.wall[d][0]) ||
             (first[d] == cells[d] - 1 && geometry.wall[d][1]);
    };
    if (along_wall(1) || along_wall(2)) {
      sum += std::reduce(row, row + cells[0]);
    } else {
      sum += (geometry.wall[0][0] ? row[0] : 0) + (geometry.wall[0][1] ? row[cells[0] - 1] : 0);
    }
  });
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
  for_each(noisy ? rhs.mesh().cells() : Block{}, [&](const Index& cell) {
    external += stepper.masses()[cell] * energy.external()[cell];
  });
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
                .mean = moments.theta.mean,
                .covariance = moments.theta.covariance,
                .linear_iterations = state.linear_iterations};
  if (!std::isfinite(record.energy)) fail_energy_not_finite(state.time);
  record.further_columns =
      rhs.field().scores(stepper.steady() || reached_stop_risk(problem, record.risk) ||
                         std::ranges::binary_search(problem.output.times, state.time));
  return record;
}

}  // namespace mirrorflow
