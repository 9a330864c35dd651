#include "points/start_proposal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/failure.hpp"
#include "core/sobol.hpp"

namespace mirrorflow {
namespace {

/// Sets the weights to exp(power · logarithm), normalised. Returns Kish's effective sample size.
double temper(const std::vector<double>& logarithms, double power, std::vector<double>& weights) {
  const double top = std::ranges::max(logarithms);
  weights.clear();
  for (const double logarithm : logarithms) weights.push_back(std::exp(power * (logarithm - top)));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return 1 / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
}

/// A marginal of the table, with more mass where a rare peak lies.
std::vector<double> with_rare_peaks(const StartTable& table, std::size_t d) {
  std::vector<double> masses = table.marginal(d);
  const std::vector<double>& edges = table.edges()[d];
  const std::size_t count = table.peaks().size();
  for (const Peak& peak : table.peaks()) {
    if (count == 1 || peak.log_mass > std::log(least_share(count))) continue;
    // A point must fall on the peak along every axis at once.
    const double share = std::pow(least_share(count), 1 / static_cast<double>(peak.at.size()));
    const auto below = [&](double x) {
      return std::erf((x - peak.at[d]) / peak.widths[d] / 2) / 2;
    };
    for (std::size_t k = 0; k < masses.size(); ++k)
      masses[k] += share * (below(edges[k + 1]) - below(edges[k]));
  }
  return masses;
}

}  // namespace

StartProposal::StartProposal(const StartTable& table) {
  for (std::size_t d = 0; d < table.edges().size(); ++d) {
    const std::vector<double> masses = with_rare_peaks(table, d);
    Marginal marginal{table.edges()[d], {0}};
    const std::vector<double>& edges = marginal.edges;
    for (std::size_t k = 0; k < masses.size(); ++k) {
      // The table has seen only the cells' centres, so a cell may hold mass where it found none.
      const auto density = [&](std::size_t j) { return masses[j] / (edges[j + 1] - edges[j]); };
      const double beside = std::max(density(k - (k > 0)), density(k + (k + 1 < masses.size())));
      marginal.below.push_back(marginal.below.back() +
                               std::max(masses[k], beside * (edges[k + 1] - edges[k]) / 2));
    }
    for (double& below : marginal.below) below /= marginal.below.back();
    marginals_.push_back(std::move(marginal));
  }
}

void StartProposal::CutNormal::set(double centre, double width) {
  mean = centre;
  deviation = width;
  const auto probability = [&](double x) {
    return std::erfc((mean - x) / deviation / std::numbers::sqrt2) / 2;
  };
  below = probability(lower);
  inside = probability(upper) - below;
}

double StartProposal::CutNormal::log_density(double z) const {
  return -(z * z / 2 + std::log(std::sqrt(2 * std::numbers::pi) * deviation * inside));
}

/// The fit has seen only its own points. A peak that it has missed has a far larger weight.
void StartProposal::refuse_missed_peaks(const Case& problem, double log_total) const {
  const std::vector<Peak> peaks = start_peaks(problem);
  Points point(1, problem.model().parameters);
  for (const Peak& peak : peaks) {
    if (peaks.size() == 1 || peak.log_mass < log_total + std::log(StartTable::tail)) continue;
    point.store(0, peak.at);
    double log_weight = 0;
    problem.model().initial->evaluate_log(point, {&log_weight, 1});
    for (std::size_t d = 0; d < normals_.size(); ++d)
      log_weight -=
          normals_[d].log_density((peak.at[d] - normals_[d].mean) / normals_[d].deviation);
    if (log_weight < log_largest_weight_ + std::log(10)) continue;
    std::vector<double> shown = peak.at;
    for (std::size_t d = 0; d < shown.size(); ++d) {
      if (std::abs(shown[d]) < peak.widths[d] / 10) shown[d] = 0;
    }
    throw Refusal(
        Code::bad_start,
        "with more than {} parameters, a formula for the start must have a single peak. This one "
        "has another near theta = ({:.3g}).\nUse initial.type = \"gaussian-mixture\"",
        StartTable::most_parameters, fmt::join(shown, ", "));
  }
}

/// Adaptive importance sampling: each round takes the moments of the last one's weighted points.
/// While the weights are very unequal, a power of them stands in.
StartProposal::StartProposal(const Case& problem) {
  const int size = problem.model().parameters;
  const MeshSettings& mesh = problem.mesh;
  const bool boxed = mesh.box && mesh.coordinates == Coordinates::primal;
  for (int d = 0; d < size; ++d) {
    CutNormal& normal = normals_.emplace_back(CutNormal{-HUGE_VAL, HUGE_VAL});
    if (!boxed) continue;
    normal = {mesh.box->lower[d], mesh.box->upper[d]};
    normal.set((normal.lower + normal.upper) / 2, (normal.upper - normal.lower) / 3);
  }
  const std::size_t count = std::clamp(64 * size, 4096, 32768);
  std::vector<double> uniforms(size);
  Points point(1, size);
  double share = 0;
  for (int round = 0, settled = 0; round < 60; ++round) {
    ScrambledSobol sequence(size, 0, round);
    std::vector<double> thetas;
    std::vector<double> logarithms;
    for (std::size_t k = 0; k < count; ++k) {
      sequence.next(uniforms);
      const double log_proposal = transform(uniforms, point.coordinates);
      double log_density = -HUGE_VAL;
      if (may_start_at(problem, point.coordinates))
        problem.model().initial->evaluate_log(point, {&log_density, 1});
      if (std::isinf(log_density)) continue;
      thetas.insert(thetas.end(), point.coordinates.begin(), point.coordinates.end());
      logarithms.push_back(log_density - log_proposal);
    }
    if (logarithms.size() < 16) {
      throw Refusal(Code::bad_start,
                    "almost no mass of the initial density was found.\nGive mesh.lower and "
                    "mesh.upper in theta, close around it");
    }
    std::vector<double> weights;
    share = temper(logarithms, 1, weights) / static_cast<double>(count);
    log_largest_weight_ = std::ranges::max(logarithms);
    if (share > 0.05 && ++settled == 3) {
      const double largest = std::ranges::max(weights) * static_cast<double>(count);
      refuse_missed_peaks(problem, log_largest_weight_ - std::log(largest));
      return;
    }
    for (double power = 1;
         temper(logarithms, power, weights) < 0.05 * static_cast<double>(logarithms.size());)
      power *= 0.7;
    for (int d = 0; d < size; ++d) {
      double mean = 0;
      double variance = 0;
      for (std::size_t k = 0; k < weights.size(); ++k) mean += weights[k] * thetas[k * size + d];
      for (std::size_t k = 0; k < weights.size(); ++k)
        variance += weights[k] * std::pow(thetas[k * size + d] - mean, 2);
      // A little wider, so that the tails get no large weights.
      normals_[d].set(mean, std::sqrt(variance) * (1 + 0.4 / std::sqrt(size)));
    }
  }
  throw Refusal(
      Code::bad_start,
      "with more than {} parameters, a formula for the start must be near a product of normal "
      "densities. This one's weighted points count for only {:.2g} % of their number.\nUse "
      "initial.type = \"gaussian\" with a covariance, or \"gaussian-mixture\"",
      StartTable::most_parameters, 100 * share);
}

double StartProposal::transform(Uniforms uniforms, Vector theta) const {
  double log_density = 0;
  for (std::size_t d = 0; d < marginals_.size(); ++d) {
    const auto& [edges, below] = marginals_[d];
    const auto cell = std::ranges::upper_bound(below, uniforms[d]) - below.begin() - 1;
    const double density = (below[cell + 1] - below[cell]) / (edges[cell + 1] - edges[cell]);
    theta[d] = edges[cell] + (uniforms[d] - below[cell]) / density;
    log_density += std::log(density);
  }
  for (std::size_t d = 0; d < normals_.size(); ++d) {
    const CutNormal& normal = normals_[d];
    const double z =
        normal_quantile(std::min(normal.below + uniforms[d] * normal.inside, 1 - 1e-16));
    theta[d] = normal.mean + normal.deviation * z;
    log_density += normal.log_density(z);
  }
  return log_density;
}

bool StartProposal::accepts(const Case& problem, Uniforms uniforms, Vector theta) const {
  const double log_proposal = transform(uniforms, theta);
  if (!may_start_at(problem, theta)) return false;
  Points point(1, static_cast<int>(theta.size()));
  point.store(0, theta);
  double log_density = 0;
  problem.model().initial->evaluate_log(point, {&log_density, 1});
  return 2 * uniforms.back() < std::exp(log_density - log_proposal - log_largest_weight_);
}

}  // namespace mirrorflow
