#include "run/grading.hpp"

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
  Points omegas(thetas.size());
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

}  // namespace

Point choose_grading(const Case& problem, const Region& box, const std::vector<Points>& samples) {
  MeshSettings mesh{.coordinates = problem.mesh.coordinates, .box = box, .edges = {}};
  Point chosen{1, 1};
  // The FFT needs cells of one size in θ.
  if (problem.model.energy.interaction &&
      (mesh.coordinates == Coordinates::primal || problem.model.potential->quadratic())) {
    return chosen;
  }
  for (int d = 0; d < mesh_dimensions; ++d) {
    std::vector<std::pair<double, double>> costs;  // each with its grading
    for (double grading = 1; grading <= limits::grading; grading *= 10) {
      mesh.grading = {grading, grading};
      const Chart chart(mesh, problem.model.potential);
      double cost = 0;
      for (const Points& sample : samples) cost += coarseness(chart, d, sample);
      costs.emplace_back(cost, grading);
    }
    const double least = std::ranges::min(costs).first;
    if (!(costs[0].first > least_gain * least)) continue;
    chosen[d] = std::ranges::find_if(costs, [&](const auto& cost) {
                  return cost.first <= 2 * least;
                })->second;
  }
  return chosen;
}

}  // namespace mirrorflow
