#include "mesh/integrate.hpp"

#include <algorithm>
#include <cmath>

#include "core/gauss.hpp"
#include "core/lagrange.hpp"

namespace mirrorflow {
namespace {

/// The given fractions of each interval between the edges. All of one fraction come together.
std::vector<double> subdivide(const std::vector<double>& edges, std::span<const double> fractions) {
  std::vector<double> points;
  for (const double fraction : fractions) {
    for (std::size_t k = 0; k + 1 < edges.size(); ++k) {
      points.push_back(edges[k] + fraction * (edges[k + 1] - edges[k]));
    }
  }
  return points;
}

std::vector<double> product_weights(const Rule& rule) {
  std::vector<double> weights;
  for (const double second : rule.weights) {
    for (const double first : rule.weights) weights.push_back(first * second);
  }
  return weights;
}

/// The weights for the derivative at x of the polynomial through the nodes.
std::vector<double> slope_weights(std::span<const double> nodes, double x) {
  // A five-point difference is exact for a cubic, whatever the step.
  std::vector<double> slopes(nodes.size());
  for (const auto& [step, weight] : {std::pair{-2, 1}, {-1, -8}, {1, 8}, {2, -1}}) {
    const std::vector<double> values = lagrange_weights(nodes, x + step / 4.0);
    for (std::size_t a = 0; a < nodes.size(); ++a) slopes[a] += weight * values[a] / 3;
  }
  return slopes;
}

/// From a cell's 4 × 4 Lobatto samples to the value, or a derivative, at its Gauss points.
std::vector<double> sample_matrix(std::span<const double> nodes, const Rule& rule, int derivative) {
  std::vector<double> matrix;
  for (const double y : rule.nodes) {
    for (const double x : rule.nodes) {
      const auto across = derivative == 0 ? slope_weights(nodes, x) : lagrange_weights(nodes, x);
      const auto up = derivative == 1 ? slope_weights(nodes, y) : lagrange_weights(nodes, y);
      for (const double second : up) {
        for (const double first : across) matrix.push_back(first * second);
      }
    }
  }
  return matrix;
}

}  // namespace

CellArray cell_masses(const Mesh& mesh, const DensityFunction& density, int points) {
  const Chart& chart = mesh.chart();
  if (!chart.rectangular_in_theta()) {
    return mapped_masses(
        mesh, [&](const Points& at) { return chart.theta(at); }, density, points);
  }
  const Index cells = mesh.block().count;
  std::array<std::vector<double>, mesh_dimensions> edges;
  for (int d = 0; d < mesh_dimensions; ++d) {
    edges[d] = mesh.edges(d, 0, cells[d] + 1);
    for (double& edge : edges[d]) edge = chart.theta_along(d, edge);
  }
  const Rule rule = gauss_legendre(points);
  const std::vector<double> weights = product_weights(rule);
  const std::vector<double> columns = subdivide(edges[0], rule.nodes);
  std::vector<double> values(weights.size() * cells[0]);
  CellArray masses = mesh.make_array();
  for (int j = 0; j < cells[1]; ++j) {
    density(tensor_points(columns, subdivide({edges[1][j], edges[1][j + 1]}, rule.nodes)), values);
    double* row = masses.rows()[j];
    add_transposed_product(points * points, cells[0], {values.data(), cells[0]}, weights.data(),
                           row);
    const double height = edges[1][j + 1] - edges[1][j];
    for (int i = 0; i < cells[0]; ++i) row[i] *= (edges[0][i + 1] - edges[0][i]) * height;
  }
  return masses;
}

CellArray mapped_masses(const Mesh& mesh, const PointMap& to_theta, const DensityFunction& density,
                        int points) {
  // The samples include each cell's sides, so that the images of the cells tile without gaps.
  const std::array lobatto{0.0, 0.5 - std::sqrt(0.05), 0.5 + std::sqrt(0.05), 1.0};
  constexpr int samples = 16;
  const Rule rule = gauss_legendre(points);
  const std::vector<double> weights = product_weights(rule);
  const std::array matrices{sample_matrix(lobatto, rule, 0), sample_matrix(lobatto, rule, 1),
                            sample_matrix(lobatto, rule, -1)};
  const int across = mesh.block().count[0];
  const std::vector<double> columns = subdivide(mesh.edges(0, 0, across + 1), lobatto);

  std::vector<double> values(weights.size() * across);
  std::array<Points, 3> at;  // ∂θ/∂i, ∂θ/∂j and θ
  at.fill(Points(values.size()));
  CellArray masses = mesh.make_array();
  for (int j = 0; j < mesh.block().count[1]; ++j) {
    const Points mapped =
        to_theta(tensor_points(columns, subdivide(mesh.edges(1, j, j + 2), lobatto)));
    for (std::size_t k = 0; k < at.size(); ++k) {
      for (int d = 0; d < mesh_dimensions; ++d) {
        multiply(points * points, across, samples, {matrices[k].data(), samples},
                 {mapped.axis(d), across}, {at[k].axis(d), across}, Write::replace);
      }
    }
    density(at[2], values);
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] *= std::abs(at[0][k][0] * at[1][k][1] - at[0][k][1] * at[1][k][0]);
    }
    add_transposed_product(points * points, across, {values.data(), across}, weights.data(),
                           masses.rows()[j]);
  }
  return masses;
}

double normalise(const Mesh& mesh, CellArray& masses) {
  const double total = mesh.total(masses);
  if (std::isnormal(total) && total > 0) {
    for_each(mesh.cells(), [&](int i, int j) { masses(i, j) /= total; });
  }
  return total;
}

}  // namespace mirrorflow
