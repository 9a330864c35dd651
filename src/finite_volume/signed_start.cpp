#include "finite_volume/signed_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/gauss.hpp"
#include "core/lagrange.hpp"
#include "finite_volume/narrow_start.hpp"
#include "mesh/point_masses.hpp"

namespace mirrorflow {
namespace {

/// The θ of all the grid points along one direction.
std::vector<double> thetas_along(const Mesh& mesh, int d) {
  const Block line = mesh.cells().with(d, -mesh.block().first[d], mesh.partition().cells()[d]);
  std::vector<double> thetas = grid_points(mesh, line)[d];
  for (double& x : thetas) x = mesh.chart().theta_along(d, x);
  return thetas;
}

/// A normal distribution's masses along one direction. Empty if it is near an end, or if the points
/// are too uneven to interpolate.
std::vector<double> masses_along(const std::vector<double>& thetas, double mean, double deviation,
                                 bool& narrow) {
  const std::size_t count = thetas.size();
  if (count < 8 || !(mean - 5 * deviation > thetas[0] && mean + 5 * deviation < thetas[count - 1]))
    return {};
  const auto above = std::ranges::upper_bound(thetas, mean);
  std::vector<double> masses(count);
  if (deviation >= narrow_deviation * (*above - *(above - 1))) {
    for (std::size_t k = 2; k + 2 < count; ++k) {
      const double spacing = 8 * (thetas[k + 1] - thetas[k - 1]) - (thetas[k + 2] - thetas[k - 2]);
      masses[k] = spacing * std::exp(-std::pow((thetas[k] - mean) / deviation, 2) / 2);
    }
  } else {
    narrow = true;
    static const Rule rule = gauss_hermite(16);
    for (std::size_t q = 0; q < rule.nodes.size(); ++q) {
      const double x = std::clamp(mean + deviation * rule.nodes[q], thetas.front(), thetas.back());
      const Stencil at = local_stencil(thetas, x, 6);
      for (std::size_t k = 0; k < at.weights.size(); ++k)
        masses[at.first + k] += rule.weights[q] * at.weights[k];
    }
  }
  const double total = std::accumulate(masses.begin(), masses.end(), 0.0);
  double size = 0;
  for (double& mass : masses) size += std::abs(mass /= total);
  return size < 2 ? masses : std::vector<double>();
}

std::optional<Gaussian> upright_gaussian(const InitialDensity& part, int dimension) {
  if (const auto point = part.point())
    return Gaussian{*point, std::vector<double>(dimension * dimension)};
  std::optional<Gaussian> gaussian = part.gaussian();
  for (int k = 0; gaussian && k < dimension * dimension; ++k) {
    if (k % (dimension + 1) != 0 && gaussian->covariance[k] != 0) return std::nullopt;
  }
  return gaussian;
}

}  // namespace

std::optional<CellArray> signed_start(const InitialDensity& initial, const Mesh& mesh) {
  if (!mesh.chart().rectangular_in_theta()) return std::nullopt;
  const int dimension = mesh.dimension();
  const InitialDensity::Components components = initial.components();
  std::vector<std::pair<double, const InitialDensity*>> parts;
  for (const auto& [weight, part] : components) parts.emplace_back(weight, part.get());
  if (parts.empty()) parts.emplace_back(1, &initial);

  GridLines thetas;
  for (int d = 0; d < dimension; ++d) thetas.push_back(thetas_along(mesh, d));
  std::vector<GridLines> factors;
  bool narrow = false;
  for (const auto& part : parts) {
    const std::optional<Gaussian> gaussian = upright_gaussian(part.second->unwrapped(), dimension);
    if (!gaussian) return std::nullopt;
    GridLines& lines = factors.emplace_back();
    for (int d = 0; d < dimension; ++d) {
      const double deviation = std::sqrt(gaussian->covariance[d * (dimension + 1)]);
      if (lines.emplace_back(masses_along(thetas[d], gaussian->mean[d], deviation, narrow)).empty())
        return std::nullopt;
    }
  }
  if (!narrow) return std::nullopt;
  CellArray masses = mesh.make_array();
  for (std::size_t p = 0; p < parts.size(); ++p)
    mesh.combine(masses, {{1, masses}, {parts[p].first, mesh.tensor_product(factors[p])}});
  return masses;
}

}  // namespace mirrorflow
