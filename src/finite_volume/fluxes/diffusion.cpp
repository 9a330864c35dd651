#include "finite_volume/fluxes/diffusion.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

/// Below it a density counts as zero, and has no logarithm.
constexpr double least_density = 1e-150;

/// r / (eʳ − 1).
double bernoulli(double rise) {
  if (std::abs(rise) < 1e-4) return 1 - rise / 2 + rise * rise / 12;
  return rise > 700 ? 0 : rise / std::expm1(rise);
}

}  // namespace

Diffusion::Diffusion(const Mesh& mesh, const Geometry& geometry, CellEnergy& energy)
    : mesh_(mesh),
      volumes_(geometry.volumes()),
      energy_(energy),
      conductances_(mesh, geometry, 2),
      fluxes_(mesh, conductances_, volumes_, nullptr, false),
      steps_(fluxes_, energy),
      potential_(mesh.make_array()) {}

Diffusion::Outcome Diffusion::advance(const CellArray& masses, const Step& step, bool drift,
                                      CellArray& result) {
  const ImplicitSolver::Outcome solved = steps_.take(masses, step, drift, result);
  if (solved.failure) return {solved};
  const auto [speed, variation] = steps_.speed_and_variation(step);
  return {solved, speed, variation};
}

/// No linear method of order 2 keeps every start non-negative at every step (Bolley and Crouzeix
/// 1978). Backward Euler does, and lowers any free energy that is convex.
void Diffusion::safeguard(const CellArray& masses, const Step& step, bool drift, double cut_off,
                          CellArray& result, Outcome& outcome) {
  if (outcome.failure || keeps_structure(masses, drift, cut_off, result)) return;
  const ImplicitSolver::Outcome euler = steps_.backward_euler(masses, step, drift, result);
  outcome.failure = euler.failure;
  outcome.iterations += euler.iterations;
  outcome.first_order = true;
  if (!euler.failure && !keeps_structure(masses, drift, 1e-6, result))
    outcome.failure = ImplicitSolver::Failure{};
}

/// The result is scaled to make up for what is cut off.
bool Diffusion::keeps_structure(const CellArray& masses, bool drift, double cut_off,
                                CellArray& result) {
  // Only a transport without a limiter hands on negative masses, and it promises no better.
  if (mesh_.totals(masses)[1] > 1e-12) return true;
  const double change = mesh_.distance(result, masses);
  const auto [total, negative] = mesh_.totals(result);
  if (negative > cut_off * change + 1e-12) return false;
  mesh_.kernels().cut_off(mesh_.cells(), total / (total + negative), result);

  if (!drift || !energy_.falls()) return true;
  const double before = free_energy(masses);
  const double scale = std::abs(before) + energy_.temperature();
  return free_energy(result) <= before + 1e-13 * scale + 1e-8 * energy_.temperature() * change;
}

double Diffusion::free_energy(const CellArray& masses) {
  const CellArray& external = energy_.external();
  const double temperature = energy_.temperature();
  long double sum = 0;
  for_each(mesh_.cells(), [&](const Index& cell) {
    const double mass = masses[cell];
    if (mass > 0) sum += mass * (external[cell] + temperature * std::log(mass / volumes_[cell]));
  });
  return mesh_.ranks().sum(static_cast<double>(sum)) +
         (energy_.coupled() ? energy_.couple(masses, potential_) : 0);
}

void Diffusion::measure(const CellArray& masses, double time, bool drift) {
  energy_.set_time(time);
  if (energy_.coupled()) {
    energy_.couple(masses, potential_);
    mesh_.fill_ghosts(potential_);
  }
  CellArray density =
      mesh_.tabulate([&](const Index& cell) { return masses[cell] / volumes_[cell]; });
  CellArray logarithm = mesh_.tabulate(
      [&](const Index& cell) { return std::log(std::max(density[cell], least_density)); });
  mesh_.fill_ghosts(density);
  mesh_.fill_ghosts(logarithm);

  const double temperature = energy_.temperature();
  const CellArray& external = energy_.external();
  const std::size_t faces = mesh_.dimension();
  // The dissipation, the turnover, and two for each direction.
  std::vector<double> sums(2 + 2 * faces);
  for (std::size_t d = 0; d < conductances_.links().size(); ++d) {
    const Conductances::Links& links = conductances_.links()[d];
    for_each(mesh_.cells(), [&](const Index& cell) {
      const double conductance = links.conductance[cell];
      if (conductance == 0) return;
      const Index other = cell + links.step;
      const double here = density[cell];
      const double there = density[other];
      const double rise =
          (potential_[other] - potential_[cell]) + (external[other] - external[cell]);
      const double growth = logarithm[other] - logarithm[cell];
      sums[1] += temperature * conductance * (here + there);
      if (d < faces) sums[2 + d] += temperature * conductance * std::abs(there - here);
      if (here <= least_density || there <= least_density) return;
      if (d < faces) {
        sums[2 + faces + d] +=
            (here + there) / 2 * volumes_[cell] * (std::abs(rise) / temperature - std::abs(growth));
      }
      const double force = rise + temperature * growth;
      if (drift) {
        const double uphill = temperature * bernoulli(std::abs(rise) / temperature);
        sums[0] +=
            conductance * force * (uphill * (there - here) + rise * (rise > 0 ? there : here));
      } else {
        // With the logarithmic mean of the two densities, ρ δ(log ρ) = δρ exactly.
        const double mean = std::abs(growth) > 1e-6 ? (there - here) / growth : (here + there) / 2;
        sums[0] += conductance * mean * force * force;
      }
    });
  }
  mesh_.ranks().sum(sums);
  const auto peclets = sums.end() - mesh_.dimension();
  activity_ = {
      sums[0], {sums.begin() + 2, peclets}, *std::max_element(peclets, sums.end()), sums[1]};
}

}  // namespace mirrorflow
