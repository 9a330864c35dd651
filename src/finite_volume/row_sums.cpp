#include "finite_volume/row_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/subnormals.hpp"
#include "finite_volume/messages.hpp"
#include "method/stop_risk.hpp"
#include "model/terms.hpp"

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

RowSums::RowSums(const Case& problem, RightHandSide& rhs, const MeshEnergy& energy)
    : problem_(problem), rhs_(rhs), energy_(energy), means_(problem, rhs.mesh()) {}

void RowSums::restart() {
  cells_ = {};
  mean_sums_.assign(means_.sum_count(), 0);
}

void RowSums::add(const Block& tile, const TileVelocity& velocity, ConstView masses) {
  add_cell_sums(rhs_.geometry(), tile, velocity, masses, cells_);
  if (problem_.scheme.order == 4) cells_.entropy -= excess_entropy(rhs_.geometry(), tile, masses);
  means_.add(tile, masses, mean_sums_);
}

void RowSums::finish(const CellArray& masses, Reduction& reduction) {
  moment_sums_ = rhs_.field().moment_sums(masses);
  at_walls_ = boundary_mass(rhs_.geometry(), masses);
  // With noise the external energy is the implicit scheme's, which sees jumps.
  external_energy_ = 0;
  for_each(problem_.model().energy.temperature > 0 ? rhs_.mesh().cells() : Block{},
           [&](const Index& cell) { external_energy_ += masses[cell] * energy_.external()[cell]; });
  minus_least_density_ = -cells_.min_density;
  for (double* sum :
       {&cells_.mass, &cells_.dissipation, &cells_.entropy, &external_energy_, &at_walls_})
    reduction.sum(*sum);
  reduction.sum(moment_sums_);
  reduction.sum(mean_sums_);
  reduction.max(minus_least_density_);
  if (poll_ != nullptr) poll_->join(reduction);
}

/// Integrals come from the point masses, and what describes the frames from the cells' masses.
void RowSums::sum_points(const FokkerPlanck& equation, const CellArray& masses) {
  restart();
  const Geometry& geometry = rhs_.geometry();
  for_each(rhs_.mesh().cells(), [&](const Index& cell) {
    cells_.mass += masses[cell];
    cells_.min_density = std::min(cells_.min_density, masses[cell] / geometry.volume(cell));
  });
  means_.add(rhs_.mesh().cells(), equation.corrected_masses().view(), mean_sums_);
  Reduction reduction;
  finish(equation.corrected_masses(), reduction);
  at_walls_ = boundary_mass(geometry, masses);
  reduction.run(rhs_.mesh().ranks());
  cells_.entropy = equation.last_measures().entropy;
}

Record RowSums::record(const Stepper& stepper, const CellArray& masses) {
  const FlushSubnormals flush;
  const auto timer = rhs_.phases().time(Phase::reduce);
  const FokkerPlanck* equation = stepper.schemes().equation();
  if (equation != nullptr) sum_points(*equation, masses);
  const Model& model = problem_.model();
  const Moments moments = rhs_.field().moments(moment_sums_);
  const bool noisy = model.energy.temperature > 0;
  const StepperState& state = stepper.state();
  const double temperature = model.energy.at(state.time).temperature;
  const double potential_energy =
      moments.potential_energy + (noisy ? external_energy_ - moments.external_energy : 0);
  Record record{.time = state.time,
                .step = state.step,
                .step_size = state.step_size,
                .risk = moments.risk,
                .energy = equation != nullptr
                              ? equation->last_measures().free_energy
                              : moments.risk + potential_energy - temperature * cells_.entropy,
                .dissipation = is_driven(model)      ? NAN
                               : equation != nullptr ? equation->last_measures().dissipation
                               : noisy               ? stepper.schemes().activity().dissipation
                                                     : cells_.dissipation,
                .entropy = cells_.entropy,
                .mass = cells_.mass,
                .min_density = 0 - minus_least_density_,
                .boundary_mass = at_walls_,
                .mean = moments.theta.mean,
                .covariance = moments.theta.covariance,
                .linear_iterations = state.linear_iterations};
  if (!std::isfinite(record.energy)) fail_energy_not_finite(state.time);
  record.further_columns =
      rhs_.field().scores(stepper.steady() || reached_stop_risk(problem_, record.risk) ||
                          std::ranges::binary_search(problem_.times().outputs, state.time));
  std::ranges::copy(means_.columns(mean_sums_, record), std::back_inserter(record.further_columns));
  return record;
}

}  // namespace mirrorflow
