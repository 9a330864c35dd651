#include "points/characteristics/measure.hpp"

#include <algorithm>
#include <cmath>

#include "core/array_sums.hpp"
#include "model/terms.hpp"
#include "points/characteristics/step_passes.hpp"
#include "velocity/means.hpp"
#include "velocity/moments.hpp"
#include "velocity/scores.hpp"

namespace mirrorflow {
namespace {

/// The sums over a set's points that follow its power sums.
enum Sum : std::size_t { mass, dissipation, entropy, energy, outside, sums };

void add_share(double share, std::span<const double> part, std::vector<double>& whole) {
  whole.resize(part.size());
  for (std::size_t k = 0; k < part.size(); ++k) whole[k] += share * part[k];
}

/// Beyond the walls that the case gives a mesh.
double mass_outside(const Case& problem, const PointSet& set) {
  const MeshSettings& mesh = problem.mesh;
  if (!mesh.box) return 0;
  const Points& points = mesh.coordinates == Coordinates::mirror ? set.omegas : set.thetas;
  DeviceArray beyond(points.size(), points.device());
  for (int d = 0; d < points.dimension(); ++d) {
    if (problem.domain().periodic(d)) continue;
    for_all<passes::mark_beyond>(points_of(points), mesh.box->lower[d], mesh.box->upper[d],
                                 points.axis(d), beyond);
  }
  return dot_product(set.masses, beyond);
}

/// ∫ vᵀH⁻¹v dρ, the rate at which the energy falls.
double dissipation_of(const Dynamics& dynamics, const PointSet& set) {
  if (dynamics.noisy()) return NAN;
  if (const Model& model = dynamics.problem().model(); model.flow)
    return is_driven(model) ? NAN : 0;
  const InverseHessian& metric = dynamics.metric(set);
  if (!dynamics.constant_metric() || !metric.directions.empty())
    return dot_product(set.masses,
                       dot_products(set.velocities, dynamics.metric_times(set, set.velocities)));
  const std::vector<double> powers = weighted_powers(set.masses, set.velocities);
  double sum = 0;
  for (int d = 0; d < set.velocities.dimension(); ++d)
    sum += metric.diagonal.coordinates[d] * powers[2 * d + 1];
  return sum;
}

std::vector<double> pooled_mean(const PointSets& sets, const Communicator& ranks) {
  std::vector<double> mean(sets.front().thetas.dimension());
  for (const PointSet& set : sets) {
    const std::vector<double> powers = weighted_powers(set.masses, set.thetas);
    for (std::size_t d = 0; d < mean.size(); ++d)
      mean[d] += powers[2 * d] / static_cast<double>(sets.size());
  }
  ranks.sum(mean);
  return mean;
}

/// On a cusp the rate of compression has no bound. Points that rest there gain density with every
/// step, however short, until they outweigh the others in the entropy.
bool entropy_is_lost(const Dynamics& dynamics, const PointSets& sets, double entropy) {
  if (!dynamics.cusped() || !dynamics.carries_density()) return false;
  const int size = dynamics.problem().model().parameters;
  const auto count = static_cast<double>(sets.size());
  double square = 0;
  for (const PointSet& set : sets)
    square += dot_product(set.masses, dot_products(set.omegas, set.omegas));
  // The steps do not tell an ω below this from zero.
  const double near =
      10 * time_tolerance(dynamics) * std::sqrt(dynamics.ranks().sum(square) / count / size);
  double excess = 0;
  for (const PointSet& set : sets) {
    DeviceArray on_cusp(set.masses.size(), set.masses.device());
    for_all<passes::mark_near_zero>(axes_in_turn(set.omegas), near, set.omegas, on_cusp);
    excess += for_all<passes::marked_excess>(entries_of(on_cusp), set.masses, on_cusp,
                                             log_densities_in_theta(dynamics, set), -entropy)[0];
  }
  // For all the points of a normal density together, it is under a third of this.
  return dynamics.ranks().sum(excess) / count > std::sqrt(size);
}

/// Without the parts that come from the predictions.
Record record_of(std::span<const double> totals, ConstVector origin, const IntegratorState& state) {
  const std::span<const double> others = totals.last(sums);
  auto [mean, covariance] = moments_from(totals, origin);
  return {.time = state.time,
          .step = state.step,
          .step_size = state.step_size,
          .energy = others[energy],
          .dissipation = others[dissipation],
          .entropy = std::isfinite(others[entropy]) ? others[entropy] : NAN,
          .mass = others[mass],
          .boundary_mass = others[outside],
          .mean = std::move(mean),
          .covariance = std::move(covariance),
          .linear_iterations = state.linear_iterations};
}

void add_scores(const Model& model, const Samples& examples, std::span<const double> predictions,
                std::span<const double> test_predictions, Record& record) {
  record.risk = risk_of(*model.loss, examples, predictions);
  record.energy += record.risk;
  record.further_columns = scores_of(model, examples, predictions, test_predictions);
}

void measure_predictions(const Dynamics& dynamics, const PointSets& sets, Measurement& found) {
  const Model& model = dynamics.problem().model();
  const double share = 1.0 / static_cast<double>(sets.size());
  std::vector<double> pooled_test;
  for (std::size_t r = 0; r < sets.size(); ++r) {
    std::vector<double> test;
    if (model.test) test = dynamics.test_predictions(sets[r]);
    add_scores(model, dynamics.examples(static_cast<int>(r)), sets[r].predictions, test,
               found.sets[r]);
    add_share(share, test, pooled_test);
    if (dynamics.shares_examples()) add_share(share, sets[r].predictions, found.predictions);
  }
  Record& pooled = found.pooled;
  if (sets.size() == 1) {
    pooled.risk = found.sets[0].risk;
    pooled.energy += pooled.risk;
    pooled.further_columns = found.sets[0].further_columns;
    return;
  }
  if (dynamics.shares_examples())
    return add_scores(model, dynamics.examples(0), found.predictions, pooled_test, pooled);
  // Each set has examples of its own, so the scores are means over the sets.
  pooled.further_columns = found.sets.front().further_columns;
  for (auto& [name, value] : pooled.further_columns) {
    value = 0;
    for (const Record& set : found.sets) value += share * value_in(set.further_columns, name);
  }
  for (const Record& set : found.sets) pooled.risk += share * set.risk;
  pooled.energy += pooled.risk;
}

void measure_means(const Dynamics& dynamics, const PointSets& sets, Measurement& found) {
  Columns pooled;
  for (std::size_t r = 0; r < sets.size(); ++r) {
    const Columns means =
        means_of(dynamics.problem().model(), sets[r].thetas, sets[r].masses, dynamics.ranks());
    std::ranges::copy(means, std::back_inserter(found.sets[r].further_columns));
    pooled.resize(means.size());
    for (std::size_t c = 0; c < means.size(); ++c)
      pooled[c] = {means[c].first, pooled[c].second + means[c].second / sets.size()};
  }
  std::ranges::copy(pooled, std::back_inserter(found.pooled.further_columns));
}

/// The free energy has the entropy in it, so only its other terms are known.
void leave_out_free_energy(const Energy& terms, Record& record) {
  if (terms.has_external() || terms.interaction)
    record.further_columns.emplace_back("potential_energy", record.energy - record.risk);
  record.energy = NAN;
}

}  // namespace

double potential_energy(const Model& model, const Record& record) {
  if (!model.energy.has_external() && !model.energy.interaction) return 0;
  if (std::isnan(record.energy)) return value_in(record.further_columns, "potential_energy");
  const double temperature = model.energy.at(record.time).temperature;
  return record.energy - record.risk + (temperature > 0 ? temperature * record.entropy : 0);
}

DeviceArray log_densities_in_theta(const Dynamics& dynamics, const PointSet& set) {
  if (!dynamics.carries_density()) return {};
  DeviceArray logarithms = dynamics.log_determinants(set);
  combine_arrays({{{1, set.log_densities.data()}, {-1, logarithms.data()}}}, logarithms);
  return logarithms;
}

Points pooled_points(const PointSets& sets, Points PointSet::*points) {
  const std::size_t count = sets.front().masses.size();
  Points all(count * sets.size(), sets.front().omegas.dimension());
  for (std::size_t r = 0; r < sets.size(); ++r) {
    for (int d = 0; d < all.dimension(); ++d)
      std::copy_n((sets[r].*points).axis(d), count, all.axis(d) + r * count);
  }
  return all;
}

std::vector<double> pooled_masses(const PointSets& sets) {
  std::vector<double> masses;
  for (const PointSet& set : sets) {
    for (const double each : set.masses) masses.push_back(each / static_cast<double>(sets.size()));
  }
  return masses;
}

Measurement measure_sets(const Dynamics& dynamics, const PointIntegrator& integrator) {
  const auto timer = dynamics.phases().time(Phase::reduce);
  const Case& problem = dynamics.problem();
  const PointSets& sets = integrator.sets();
  const std::vector<double> origin = pooled_mean(sets, dynamics.ranks());
  std::vector<double> totals;
  double least_logarithm = HUGE_VAL;
  for (const PointSet& set : sets) {
    std::vector<double> mine = power_sums(set.thetas, set.masses, origin);
    const DeviceArray logarithms = log_densities_in_theta(dynamics, set);
    least_logarithm = std::min(least_logarithm,
                               -for_all<passes::negative>(entries_of(logarithms), logarithms)[0]);
    mine.insert(
        mine.end(),
        {for_all<passes::total>(entries_of(set.masses), set.masses)[0],
         dissipation_of(dynamics, set),
         dynamics.carries_density() ? set.entropy_correction - dot_product(set.masses, logarithms)
                                    : NAN,
         external_energy(problem.model().energy.at(integrator.state().time), set) +
             set.interaction_energy,
         mass_outside(problem, set)});
    totals.insert(totals.end(), mine.begin(), mine.end());
  }
  dynamics.ranks().sum(totals);

  Measurement found;
  std::vector<double> pooled;
  for (std::size_t r = 0, each = totals.size() / sets.size(); r < sets.size(); ++r) {
    const auto part = std::span(totals).subspan(r * each, each);
    found.sets.push_back(record_of(part, origin, integrator.state()));
    add_share(1.0 / static_cast<double>(sets.size()), part, pooled);
  }
  found.pooled = record_of(pooled, origin, integrator.state());
  if (entropy_is_lost(dynamics, sets, found.pooled.entropy)) found.pooled.entropy = NAN;
  found.pooled.min_density =
      dynamics.carries_density() ? std::exp(-dynamics.ranks().max(-least_logarithm)) : NAN;
  if (problem.model().data) measure_predictions(dynamics, sets, found);
  measure_means(dynamics, sets, found);
  if (!dynamics.noisy()) return found;
  leave_out_free_energy(problem.model().energy, found.pooled);
  for (Record& record : found.sets) leave_out_free_energy(problem.model().energy, record);
  return found;
}

}  // namespace mirrorflow
