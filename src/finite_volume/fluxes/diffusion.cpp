#include "finite_volume/fluxes/diffusion.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace mirrorflow {
namespace {

/// Below it a density counts as zero, and has no logarithm.
constexpr double least_density = 1e-150;

}  // namespace

Diffusion::Diffusion(const Mesh& mesh, const Geometry& geometry, CellEnergy& energy)
    : mesh_(mesh),
      geometry_(geometry),
      energy_(energy),
      conductances_(mesh),
      fluxes_(mesh, conductances_),
      solver_(mesh, geometry.volumes(), fluxes_, energy, false),
      stage_(mesh.make_array()),
      potential_(mesh.make_array()) {}

bool Diffusion::solve(CellArray& start, double time, double step, bool drift, CellArray& result,
                      Outcome& outcome) {
  energy_.set_time(time);
  ImplicitSolver::Outcome solved = solver_.solve(start, step, drift, result);
  outcome.iterations += solved.iterations;
  outcome.failure = std::move(solved.failure);
  return outcome.failure.empty();
}

/// The two-stage L-stable SDIRK method of Alexander (1977). The stages' slopes are taken from their
/// solutions, since fluxes would magnify the solver's errors in a long step.
Diffusion::Outcome Diffusion::advance(CellArray& masses, const Step& step, CellArray& result) {
  const double gamma = 1 - 1 / std::numbers::sqrt2;
  const double part = gamma * step.size;
  Outcome outcome;
  for_each(mesh_.cells(), [&](const Index& cell) { result[cell] = masses[cell]; });
  if (!solve(masses, step.time + part, part, step.drift, result, outcome)) return outcome;
  for_each(mesh_.cells(), [&](const Index& cell) {
    const double first = result[cell] - masses[cell];
    stage_[cell] = masses[cell] + (1 - gamma) / gamma * first;
    result[cell] = stage_[cell] + first;
  });
  if (!solve(stage_, step.time + step.size, part, step.drift, result, outcome)) return outcome;

  std::array<double, 3> norms{};
  for_each(mesh_.cells(), [&](const Index& cell) {
    const double first = (stage_[cell] - masses[cell]) * gamma / (1 - gamma);
    const double second = result[cell] - stage_[cell];
    norms[0] += std::abs(first);
    norms[1] += std::abs(second);
    norms[2] += std::abs(second - first);
  });
  mesh_.ranks().sum(norms);
  const double larger = std::max(norms[0], norms[1]);
  outcome.speed = larger / part;
  // The stages lie (1 − γ) steps apart.
  if (larger > 0) outcome.variation = norms[2] / larger / ((1 - gamma) * step.size);
  return outcome;
}

/// No linear method of order 2 keeps every start non-negative at every step (Bolley and Crouzeix
/// 1978). Backward Euler does, and lowers any free energy that is convex.
void Diffusion::safeguard(CellArray& masses, const Step& step, double cut_off, CellArray& result,
                          Outcome& outcome) {
  if (!outcome.failure.empty() || keeps_structure(masses, step, cut_off, result)) return;
  const Outcome euler = backward_euler(masses, step, result);
  outcome.failure = euler.failure;
  outcome.iterations += euler.iterations;
  outcome.first_order = true;
}

Diffusion::Outcome Diffusion::backward_euler(CellArray& masses, const Step& step,
                                             CellArray& result) {
  Outcome outcome{.first_order = true};
  for_each(mesh_.cells(), [&](const Index& cell) { result[cell] = masses[cell]; });
  if (solve(masses, step.time + step.size, step.size, step.drift, result, outcome) &&
      !keeps_structure(masses, step, 1e-6, result)) {
    outcome.failure = "its solution is negative, or has a higher free energy";
  }
  return outcome;
}

/// The result is scaled to the mass before, from which the solver's errors and the cut-off take it.
bool Diffusion::keeps_structure(CellArray& masses, const Step& step, double cut_off,
                                CellArray& result) {
  std::array<long double, 5> parts{};
  for_each(mesh_.cells(), [&](const Index& cell) {
    parts[0] += std::abs(result[cell] - masses[cell]);
    parts[1] += result[cell] - masses[cell];
    parts[2] += result[cell];
    parts[3] -= std::min(result[cell], 0.0);
    parts[4] -= std::min(masses[cell], 0.0);
  });
  std::array<double, parts.size()> sums{};
  std::ranges::copy(parts, sums.begin());
  mesh_.ranks().sum(sums);
  const auto [change, gained, total, negative, negative_before] = sums;
  // Only a transport without a limiter hands on negative masses, and it promises no better.
  if (negative_before > 1e-12) return true;
  if (negative > cut_off * change + 1e-12) return false;
  const double factor = 1 - (gained + negative) / (total + negative);
  for_each(mesh_.cells(),
           [&](const Index& cell) { result[cell] = factor * std::max(result[cell], 0.0); });
  if (!step.drift || !energy_.falls()) return true;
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
    if (mass > 0)
      sum += mass * (external[cell] + temperature * std::log(mass / geometry_.volume(cell)));
  });
  return mesh_.ranks().sum(static_cast<double>(sum)) +
         (energy_.coupled() ? energy_.couple(masses, potential_) : 0);
}

Diffusion::Activity Diffusion::activity(const CellArray& masses, double time, bool drift) {
  energy_.set_time(time);
  if (energy_.coupled()) {
    energy_.couple(masses, potential_);
    mesh_.fill_ghosts(potential_);
  }
  CellArray density = mesh_.make_array();
  CellArray logarithm = mesh_.make_array();
  for_each(mesh_.cells(), [&](const Index& cell) {
    density[cell] = masses[cell] / geometry_.volume(cell);
    logarithm[cell] = std::log(std::max(density[cell], least_density));
  });
  mesh_.fill_ghosts(density);
  mesh_.fill_ghosts(logarithm);

  const double temperature = energy_.temperature();
  const CellArray& external = energy_.external();
  const std::size_t faces = mesh_.dimension();
  std::vector<double> sums(2 +
                           2 * faces);  // the dissipation, the turnover, and two for each direction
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
        sums[2 + faces + d] += (here + there) / 2 * geometry_.volume(cell) *
                               (std::abs(rise) / temperature - std::abs(growth));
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
  return {sums[0], {sums.begin() + 2, peclets}, *std::max_element(peclets, sums.end()), sums[1]};
}

}  // namespace mirrorflow
