#include "finite_volume/row_sums.hpp"

#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/subnormals.hpp"
#include "method/stop_risk.hpp"
#include "model/terms.hpp"

namespace mirrorflow {
namespace {

double boundary_mass(const Mesh& mesh, const CellArray& masses) {
  Block rest = mesh.cells();
  double sum = 0;
  for (int k = 2 * mesh.dimension() - 1; k >= 0; --k) {
    const int d = k / 2;
    if (!mesh.at_wall(d, k % 2)) continue;
    sum += mesh.kernels().totals(rest.with(d, k % 2 * (rest.end(d) - 1), 1), masses)[0];
    rest = rest.with(d, 1 - k % 2, rest.count[d] - 1);
  }
  return sum;
}

}  // namespace

RowSums::RowSums(const Case& problem, RightHandSide& rhs, const MeshEnergy& energy)
    : problem_(problem), rhs_(rhs), energy_(energy), means_(problem, rhs.mesh()) {}

void RowSums::restart() {
  cells_ = {};
  mean_sums_.assign(means_.sum_count(), 0);
}

void RowSums::add(const Block& tile, ConstView masses) {
  if (problem_.scheme.order == 4)
    cells_.entropy -= sum_kernels(problem_.device).excess_entropy(rhs_.geometry(), tile, masses);
  means_.add(tile, masses, mean_sums_);
}

void RowSums::finish(const CellArray& masses, Reduction& reduction) {
  moment_sums_ = rhs_.field().moment_sums(masses);
  at_walls_ = boundary_mass(rhs_.mesh(), masses);
  // With noise the external energy is the implicit scheme's, which sees jumps.
  if (problem_.model().energy.temperature > 0)
    external_energy_ = rhs_.mesh().kernels().dot(rhs_.mesh().cells(), masses, energy_.external());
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
void RowSums::take_points(const CellArray& cell_masses, const CellArray& point_masses,
                          const FokkerPlanck::Measures& measures) {
  const Mesh& mesh = rhs_.mesh();
  restart();
  cells_.mass = mesh.kernels().totals(mesh.cells(), cell_masses)[0];
  cells_.min_density = sum_kernels(problem_.device).least_density(rhs_.geometry(), cell_masses);
  means_.add(mesh.cells(), point_masses, mean_sums_);
  Reduction reduction;
  finish(point_masses, reduction);
  at_walls_ = boundary_mass(mesh, cell_masses);
  reduction.run(mesh.ranks());
  cells_.entropy = measures.entropy;
  cells_.dissipation = measures.dissipation;
  free_energy_ = measures.free_energy;
}

Record RowSums::record(const StepperState& state, bool steady) {
  const FlushSubnormals flush;
  const auto timer = rhs_.phases().time(Phase::reduce);
  const Model& model = problem_.model();
  const Moments moments = rhs_.field().moments(moment_sums_);
  const bool noisy = model.energy.temperature > 0;
  const double temperature = model.energy.at(state.time).temperature;
  const double potential_energy =
      moments.potential_energy + (noisy ? external_energy_ - moments.external_energy : 0);
  Record record{.time = state.time,
                .step = state.step,
                .step_size = state.step_size,
                .risk = moments.risk,
                .energy = free_energy_.value_or(moments.risk + potential_energy -
                                                temperature * cells_.entropy),
                .dissipation = is_driven(model) ? NAN : cells_.dissipation,
                .entropy = cells_.entropy,
                .mass = cells_.mass,
                .min_density = 0 - minus_least_density_,
                .boundary_mass = at_walls_,
                .mean = moments.theta.mean,
                .covariance = moments.theta.covariance,
                .linear_iterations = state.linear_iterations};
  if (!std::isfinite(record.energy))
    throw SolverFailure({Code::energy_not_finite, {{"time", state.time}}});
  record.further_columns =
      rhs_.field().scores(steady || reached_stop_risk(problem_, record.risk) ||
                          std::ranges::binary_search(problem_.times().outputs, state.time));
  std::ranges::copy(means_.columns(mean_sums_, record), std::back_inserter(record.further_columns));
  return record;
}

}  // namespace mirrorflow
