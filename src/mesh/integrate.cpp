#include "mesh/integrate.hpp"

#include <algorithm>
#include <cmath>

#include "core/gauss.hpp"
#include "core/lagrange.hpp"
#include "core/small_matrix.hpp"

namespace mirrorflow {
namespace {

/// The given fractions of each cell of a row. All of one fraction come together.
Points subdivide(const GridLines& edges, const Index& row, std::span<const double> fractions) {
  GridLines lines(edges.size());
  for (std::size_t d = 0; d < edges.size(); ++d) {
    const std::size_t end = d == 0 ? edges[d].size() - 1 : row[d] + 1;
    for (const double fraction : fractions) {
      for (std::size_t k = row[d]; k < end; ++k)
        lines[d].push_back(edges[d][k] + fraction * (edges[d][k + 1] - edges[d][k]));
    }
  }
  return tensor_points(lines);
}

/// The product of one factor from each list, the first running fastest.
std::vector<double> products(const GridLines& factors) {
  const Points all = tensor_points(factors);
  std::vector<double> result(all.size(), 1.0);
  for (int d = 0; d < all.dimension(); ++d) {
    for (std::size_t k = 0; k < result.size(); ++k) result[k] *= all.axis(d)[k];
  }
  return result;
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

/// From a cell's Lobatto samples to the value, or a derivative, at its Gauss points.
std::vector<double> sample_matrix(std::span<const double> nodes, const Points& gauss,
                                  int derivative) {
  std::vector<double> matrix;
  for (std::size_t k = 0; k < gauss.size(); ++k) {
    GridLines weights(gauss.dimension());
    for (int d = 0; d < gauss.dimension(); ++d) {
      const double x = gauss.axis(d)[k];
      weights[d] = d == derivative ? slope_weights(nodes, x) : lagrange_weights(nodes, x);
    }
    std::ranges::copy(products(weights), std::back_inserter(matrix));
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
  const int across = mesh.block().count[0];
  GridLines edges = mesh.edges(mesh.cells());
  for (int d = 0; d < mesh.dimension(); ++d) {
    for (double& edge : edges[d]) edge = chart.theta_along(d, edge);
  }
  const Rule rule = gauss_legendre(points);
  const std::vector<double> weights = products(GridLines(mesh.dimension(), rule.weights));
  std::vector<double> values(weights.size() * across);
  CellArray masses = mesh.make_array();
  for_each_row(mesh.cells(), [&](const Index& first) {
    density(subdivide(edges, first, rule.nodes), values);
    double* row = &masses[first];
    add_transposed_product(static_cast<int>(weights.size()), across, {values.data(), across},
                           weights.data(), row);
    double section = 1;
    for (int d = 1; d < mesh.dimension(); ++d)
      section *= edges[d][first[d] + 1] - edges[d][first[d]];
    for (int i = 0; i < across; ++i) row[i] *= (edges[0][i + 1] - edges[0][i]) * section;
  });
  return masses;
}

CellArray mapped_masses(const Mesh& mesh, const PointMap& to_theta, const DensityFunction& density,
                        int points) {
  // The samples include each cell's sides, so that the images of the cells tile without gaps.
  const std::array lobatto{0.0, 0.5 - std::sqrt(0.05), 0.5 + std::sqrt(0.05), 1.0};
  const int dimension = mesh.dimension();
  const int samples = 1 << 2 * dimension;
  const Rule rule = gauss_legendre(points);
  const Points gauss = tensor_points(GridLines(dimension, rule.nodes));
  const int count = static_cast<int>(gauss.size());
  const std::vector<double> weights = products(GridLines(dimension, rule.weights));
  const int across = mesh.block().count[0];
  const GridLines edges = mesh.edges(mesh.cells());

  std::vector<double> values(weights.size() * across);
  // The derivative of θ along each direction, and then θ.
  std::vector<Points> at(dimension + 1, Points(values.size(), dimension));
  std::vector<std::vector<double>> matrices(at.size());
  for (int k = 0; k <= dimension; ++k) matrices[k] = sample_matrix(lobatto, gauss, k);
  CellArray masses = mesh.make_array();
  for_each_row(mesh.cells(), [&](const Index& first) {
    const Points mapped = to_theta(subdivide(edges, first, lobatto));
    for (std::size_t k = 0; k < at.size(); ++k) {
      for (int d = 0; d < dimension; ++d) {
        multiply(count, across, samples, {matrices[k].data(), samples}, {mapped.axis(d), across},
                 {at[k].axis(d), across}, Write::replace);
      }
    }
    density(at.back(), values);
    for (std::size_t k = 0; k < values.size(); ++k) {
      Matrix jacobian = identity_matrix;
      for (int a = 0; a < dimension; ++a) {
        for (int b = 0; b < dimension; ++b)
          jacobian[a][b] = at[a].coordinates[b * values.size() + k];
      }
      values[k] *= std::abs(determinant(jacobian));
    }
    add_transposed_product(count, across, {values.data(), across}, weights.data(), &masses[first]);
  });
  return masses;
}

Points lattice_in_cell(const Mesh& mesh, const Index& cell, const LatticeRule& rule) {
  Points points(rule.count, mesh.dimension());
  for (int d = 0; d < mesh.dimension(); ++d) {
    for (int k = 0; k < rule.count; ++k) {
      points.axis(d)[k] = std::lerp(mesh.edge(d, cell[d]), mesh.edge(d, cell[d] + 1),
                                    (k * rule.generator[d] % rule.count + 0.5) / rule.count);
    }
  }
  return points;
}

double normalise(const Mesh& mesh, CellArray& masses) {
  const double total = mesh.total(masses);
  if (std::isnormal(total) && total > 0) {
    for_each(mesh.cells(), [&](const Index& cell) { masses[cell] /= total; });
  }
  return total;
}

}  // namespace mirrorflow
