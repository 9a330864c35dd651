#include "finite_volume/fokker_planck.hpp"

#include <algorithm>
#include <cmath>

#include "finite_volume/fluxes/point_conductance.hpp"
#include "mesh/point_masses.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {

FokkerPlanck::FokkerPlanck(const Case& problem, RightHandSide& rhs, MeshEnergy& energy)
    : problem_(problem),
      mesh_(rhs.mesh()),
      rhs_(rhs),
      energy_(energy),
      weights_(point_weights(mesh_, rhs.geometry())),
      conductances_(point_conductances(mesh_, rhs.geometry())) {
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

void FokkerPlanck::add_source(double time, double factor, bool to_density,
                              CellArray& values) const {
  if (rhs_.source() == nullptr) return;
  const CellArray source = to_point_masses(mesh_, rhs_.source()->at(time), INFINITY);
  for_each(mesh_.cells(), [&](const Index& cell) {
    values[cell] += factor * source[cell] / (to_density ? weights_[cell] : 1);
  });
}

void FokkerPlanck::correct(const CellArray& masses) {
  std::copy_n(masses.storage(), ArrayLayout{mesh_.block().count}.size(), corrected_.storage());
  correct_at_walls(mesh_, corrected_);
  if (problem_.model().data) correct_at_seams(mesh_, corrected_);
}

double FokkerPlanck::couple(const CellArray& masses, CellArray& potential) {
  correct(masses);
  return energy_.couple(corrected_, potential);
}

std::unique_ptr<PointFluxes> FokkerPlanck::make_fluxes() const {
  return std::make_unique<PointFluxes>(mesh_, conductances_, weights_, drift_ ? &*drift_ : nullptr,
                                       problem_.model().data && problem_.domain().any_periodic());
}

void FokkerPlanck::update(const CellArray& masses, double time, PointFluxes& fluxes) {
  set_time(time);
  if (coupled()) {
    coupled_energy_ = couple(masses, coupled_);
    mesh_.fill_open_ghosts(coupled_);
    const std::size_t size = ArrayLayout{mesh_.block().count}.size();
    std::transform(coupled_.storage(), coupled_.storage() + size, external().storage(),
                   potential_.storage(), std::plus());
  }
  const auto timer = rhs_.phases().time(Phase::diffusion);
  fluxes.set_potential(coupled() ? potential_ : external(), temperature());
}

const FokkerPlanck::Measures& FokkerPlanck::measure(const CellArray& masses, double time,
                                                    const PointFluxes& fluxes) {
  if (!coupled()) correct(masses);
  // The moments always need the correction at a seam. Periodic terms do better without it.
  const bool seams = !problem_.model().data && mesh_.chart().periodic();
  if (seams && !falls()) correct_at_seams(mesh_, corrected_);
  sum_up(masses, fluxes);
  if (seams && falls()) correct_at_seams(mesh_, corrected_);
  if (!coupled()) rhs_.field().weigh(corrected_, time);
  return measures_;
}

/// In a gradient flow Φ + τ log ρ has no slope at a wall, so the correction there moves the free
/// energy only at fourth order. It is left out of it, and the Gibbs state is then its exact
/// minimum.
void FokkerPlanck::sum_up(const CellArray& masses, const PointFluxes& fluxes) {
  const auto timer = rhs_.phases().time(Phase::reduce);
  const CellArray& outer = external();
  const CellArray& shrink = fluxes.wall_factors();
  const double tau = temperature();
  const bool gradient = falls();
  const int width = mesh_.block().count[0];
  std::array<double, 4> sums{};
  long double energy = 0;
  for_each_row(mesh_.cells(), [&](const Index& row) {
    for_each(mesh_.cells().row(row), [&](const Index& cell) {
      density_[cell] = masses[cell] / weights_[cell];
      logarithm_[cell] = std::max(density_[cell] * shrink[cell], 1e-300);
    });
    log_many(width, &logarithm_[row], &logarithm_[row]);
    double in_row = 0;
    for_each(mesh_.cells().row(row), [&](const Index& cell) {
      const double local = outer[cell] + tau * logarithm_[cell];
      in_row += gradient ? masses[cell] * local - (corrected_[cell] - masses[cell]) * coupled_[cell]
                         : corrected_[cell] * local;
      sums[1] -= corrected_[cell] * logarithm_[cell];
    });
    energy += in_row;
  });
  mesh_.fill_open_ghosts(density_);
  mesh_.fill_open_ghosts(logarithm_);
  sums[0] = static_cast<double>(energy);
  const LinkSums links = fluxes.sums(density_, logarithm_);
  sums[2] = tau * links.dissipation;
  sums[3] = links.turnover;
  mesh_.ranks().sum(sums);
  measures_ = {sums[0] + coupled_energy_, sums[1], std::max(sums[2], 0.0), sums[3]};
}

}  // namespace mirrorflow
