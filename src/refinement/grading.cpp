#include "refinement/grading.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/limits.hpp"
#include "mesh/chart.hpp"

namespace mirrorflow {
namespace {

/// A plain Gaussian gains about 4 times, which is not worth the shorter steps.
constexpr double least_gain = 8;

double variance(const Points& points, int d) {
  const std::span<const double> xs(points.axis(d), points.size());
  const double mean = std::reduce(xs.begin(), xs.end()) / static_cast<double>(xs.size());
  double sum = 0;
  for (const double x : xs) sum += (x - mean) * (x - mean);
  return sum / static_cast<double>(xs.size());
}

/// The error of a scheme of order 2 goes as the square of the cells' width over the mass's own.
/// This is its mean over a sample, in the mesh's coordinate and in the other one.
double coarseness(const Chart& chart, int d, const Points& thetas) {
  Points omegas = thetas;
  chart.potential().gradient_many(thetas.size(), thetas.coordinates, omegas.coordinates);
  const Points& points = chart.mirror() ? omegas : thetas;
  const Axis& axis = chart.axis(d);
  std::array<Points, 2> sides{points, points};
  for (std::size_t k = 0; k < points.size(); ++k) {
    const double x = points.axis(d)[k];
    const int vertex = axis.nearest_vertex(x);
    const int cell = axis.home_cell(x < axis.edge(vertex) ? vertex - 1 : vertex);
    for (int side = 0; side < 2; ++side) sides[side].axis(d)[k] = axis.edge(cell + side);
  }
  const auto share = [&](const Points& lower, const Points& upper, const Points& mass) {
    double sum = 0;
    for (std::size_t k = 0; k < mass.size(); ++k)
      sum += std::pow(upper.axis(d)[k] - lower.axis(d)[k], 2);
    // Mass that no mesh resolves has no say in the choice.
    return std::min(sum / static_cast<double>(mass.size()) / variance(mass, d), 4.0);
  };
  return share(sides[0], sides[1], points) +
         share(chart.image(sides[0]), chart.image(sides[1]), chart.mirror() ? thetas : omegas);
}

/// Noise leads toward exp(−U/τ), which the coarse steps of the sampled particles overshoot. This is
/// a systematic sample of it, from a grid in θ. Empty if there is no such state.
Points gibbs_sample(const Case& problem, const Chart& chart) {
  const Energy energy = problem.model().energy.at(problem.times().end);
  if (problem.model().flow || energy.temperature == 0 || !energy.has_external() ||
      !chart.rectangular_in_theta())
    return {};
  const int side = std::array{4096, 256, 48}[chart.dimension() - 1];
  constexpr std::size_t count = 512;
  GridLines lines(chart.dimension());
  for (int d = 0; d < chart.dimension(); ++d) {
    const double lower = chart.theta_along(d, chart.axis(d).lower());
    const double upper = chart.theta_along(d, chart.axis(d).upper());
    for (int k = 0; k < side; ++k) lines[d].push_back(std::lerp(lower, upper, (k + 0.5) / side));
  }
  const Points grid = tensor_points(lines);
  std::vector<double> weights(grid.size());
  for (std::size_t k = 0; k < grid.size(); ++k) weights[k] = energy.external(grid[k]);
  const double least = std::ranges::min(weights);
  double total = 0;
  for (double& weight : weights) weight = total += std::exp((least - weight) / energy.temperature);
  if (!std::isfinite(total)) return {};
  Points sample(count, chart.dimension());
  for (std::size_t k = 0; k < count; ++k)
    sample.set(
        k, grid[std::ranges::lower_bound(weights, total * (k + 0.5) / count) - weights.begin()]);
  return sample;
}

}  // namespace

Point choose_grading(const Case& problem, const Region& box, std::vector<Points> samples) {
  MeshSettings mesh{.coordinates = problem.mesh.coordinates,
                    .box = box,
                    .cells = std::vector(problem.mesh.dimension(), 256)};
  Point chosen = mesh.grading;
  // The FFT needs cells of one size in θ.
  if (problem.model().energy.interaction &&
      (mesh.coordinates == Coordinates::primal || problem.model().potential->quadratic())) {
    return chosen;
  }
  if (Points gibbs = gibbs_sample(problem, Chart(mesh, *problem.posed)); gibbs.size() > 0)
    samples.push_back(std::move(gibbs));
  // Narrow cells shorten the upwind scheme's steps, but not the implicit scheme's.
  const double slack = problem.model().energy.temperature > 0 ? 1.1 : 2;
  for (int d = 0; d < mesh.dimension(); ++d) {
    std::vector<std::pair<double, double>> costs;  // each with its grading
    for (double grading = 1; grading <= limits::grading; grading *= 10) {
      mesh.grading = Point::filled(mesh.dimension(), grading);
      const Chart chart(mesh, *problem.posed);
      double cost = 0;
      for (const Points& sample : samples) cost += coarseness(chart, d, sample);
      costs.emplace_back(cost, grading);
    }
    const double least = std::ranges::min(costs).first;
    if (!(costs[0].first > least_gain * least)) continue;
    chosen[d] = std::ranges::find_if(costs, [&](const auto& cost) {
                  return cost.first <= slack * least;
                })->second;
  }
  return chosen;
}

}  // namespace mirrorflow
