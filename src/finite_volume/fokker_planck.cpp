#include "finite_volume/fokker_planck.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/point_masses.hpp"

namespace mirrorflow {

FokkerPlanck::FokkerPlanck(const Case& problem, RightHandSide& rhs, MeshEnergy& energy)
    : problem_(problem),
      mesh_(rhs.mesh()),
      rhs_(rhs),
      energy_(energy),
      weights_(point_weights(mesh_, rhs.geometry())),
      conductances_(mesh_, rhs.geometry(), 4) {
  for (CellArray* array : {&corrected_, &coupled_, &potential_, &density_, &logarithm_})
    *array = mesh_.make_array();
  if (problem.model().flow) drift_.emplace(mesh_, conductances_, *problem.model().flow);
}

void FokkerPlanck::set_time(double time) {
  energy_.set_time(time);
  if (drift_) drift_->set_time(time);
}

bool FokkerPlanck::scheduled() const {
  return energy_.scheduled() || problem_.model().manufactured ||
         (drift_ && !problem_.model().flow->steady());
}

CellArray FokkerPlanck::source(double time) const {
  if (rhs_.source() == nullptr) return {};
  return to_point_masses(mesh_, rhs_.source()->at(time), INFINITY);
}

void FokkerPlanck::correct(const CellArray& masses) {
  mesh_.combine(corrected_, {{1, masses}});
  mesh_.kernels().correct_at_walls(mesh_, corrected_);
  if (problem_.model().data) mesh_.kernels().correct_at_seams(mesh_, corrected_);
}

double FokkerPlanck::couple(const CellArray& masses, CellArray& potential) {
  correct(masses);
  return energy_.couple(corrected_, potential);
}

std::unique_ptr<FittedFluxes> FokkerPlanck::make_fluxes() const {
  return std::make_unique<FittedFluxes>(mesh_, conductances_, weights_, drift_ ? &*drift_ : nullptr,
                                        problem_.model().data && problem_.domain().any_periodic());
}

void FokkerPlanck::update(const CellArray& masses, double time, FittedFluxes& fluxes) {
  set_time(time);
  if (coupled()) {
    coupled_energy_ = couple(masses, coupled_);
    mesh_.fill_open_ghosts(coupled_);
    mesh_.kernels().combine(mesh_.with_ghosts(), potential_, {{1, coupled_}, {1, external()}});
  }
  const auto timer = rhs_.phases().time(Phase::diffusion);
  fluxes.set_potential(coupled() ? potential_ : external(), temperature());
}

FokkerPlanck::Measures FokkerPlanck::measure(const CellArray& masses, double time,
                                             const FittedFluxes& fluxes) {
  if (!coupled()) correct(masses);
  // The moments always need the correction at a seam. Periodic terms do better without it.
  const bool seams = !problem_.model().data && mesh_.chart().periodic();
  if (seams && !falls()) mesh_.kernels().correct_at_seams(mesh_, corrected_);
  const Measures measures = sum_up(masses, fluxes);
  if (seams && falls()) mesh_.kernels().correct_at_seams(mesh_, corrected_);
  if (!coupled()) rhs_.field().weigh(corrected_, time);
  return measures;
}

/// In a gradient flow Φ + τ log ρ has no slope at a wall, so the correction there moves the free
/// energy only at fourth order. It is left out of it, and the Gibbs state is then its exact
/// minimum.
FokkerPlanck::Measures FokkerPlanck::sum_up(const CellArray& masses, const FittedFluxes& fluxes) {
  const auto timer = rhs_.phases().time(Phase::reduce);
  const auto [energy, entropy] =
      point_kernels(mesh_.device())
          .local_energy(mesh_.cells(),
                        {masses, corrected_, weights_, fluxes.wall_factors(), external(), coupled_,
                         temperature(), falls(), density_, logarithm_});
  mesh_.fill_open_ghosts(density_);
  mesh_.fill_open_ghosts(logarithm_);
  const auto [dissipation, turnover] = fluxes.sums(density_, logarithm_);
  std::array sums{energy, entropy, temperature() * dissipation, turnover};
  mesh_.ranks().sum(sums);
  return {sums[0] + coupled_energy_, sums[1], std::max(sums[2], 0.0), sums[3]};
}

}  // namespace mirrorflow
