#include "upwind/diagnostics.hpp"

#include <cmath>
#include <numeric>

#include "core/subnormals.hpp"
#include "upwind/messages.hpp"

namespace mirrorflow {
namespace {

double boundary_mass(const Geometry& geometry, const Plane& masses) {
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

Record diagnose(const Model& model, RightHandSide& rhs, const Stepper& stepper) {
  const FlushSubnormals flush;
  const Communicator& ranks = rhs.mesh().ranks();
  const Moments moments = rhs.field().moments(stepper.masses());
  const auto timer = rhs.phases().time(Phase::reduce);
  const CellSums& sums = stepper.cell_sums();
  std::array totals{sums.mass, sums.dissipation, sums.entropy,
                    boundary_mass(rhs.geometry(), stepper.masses())};
  ranks.sum(totals);
  const auto [mass, dissipation, entropy, at_walls] = totals;
  const StepperState& state = stepper.state();
  const double temperature = model.energy.temperature;
  Record record{
      .time = state.time,
      .step = state.step,
      .step_size = state.step_size,
      .risk = moments.risk,
      .energy = moments.risk + moments.potential_energy - temperature * entropy,
      .dissipation = temperature > 0 ? stepper.diffusion_activity().dissipation : dissipation,
      .entropy = entropy,
      .mass = mass,
      .min_density = 0 - ranks.max(-sums.min_density),
      .boundary_mass = at_walls,
      .mean = {moments.mean[0], moments.mean[1]},
      .covariance = {moments.variance[0], moments.covariance, moments.covariance,
                     moments.variance[1]},
      .linear_iterations = state.linear_iterations};
  if (!std::isfinite(record.energy)) fail_energy_not_finite(state.time);
  return record;
}

}  // namespace mirrorflow
