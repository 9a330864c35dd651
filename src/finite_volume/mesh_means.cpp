#include "finite_volume/mesh_means.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/failure.hpp"
#include "finite_volume/mesh_energy.hpp"
#include "mesh/integrate.hpp"
#include "mesh/point_masses.hpp"
#include "model/inverse_hessian.hpp"

namespace mirrorflow {
namespace {

std::vector<double> values_at(const Observable& f, const Chart& chart, const Points& points) {
  const Points thetas = chart.theta(points);
  std::vector<double> values(thetas.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = f.value(thetas[k]);
  return values;
}

double cell_average(const Observable& f, const Mesh& mesh, const Index& cell) {
  const std::vector<double> values =
      values_at(f, mesh.chart(), lattice_in_cell(mesh, cell, small_lattice));
  return std::reduce(values.begin(), values.end()) / small_lattice.count;
}

/// For each cell of a row, the point that lies `offset` widths from its centre along one direction.
/// At order 4 the points move against the growth of the widths, as `row_of_weights` explains.
Points points_in(const Mesh& mesh, const Block& row, int direction, double offset, int order) {
  GridLines lines = mesh.centres(row);
  for (int d = 0; d < mesh.dimension() && order == 4; ++d) {
    const auto width = [&](int k) { return mesh.edge(d, k + 1) - mesh.edge(d, k); };
    for (int k = row.first[d]; k < row.end(d); ++k) {
      const bool inner = width(k - 1) > 0 && width(k + 1) > 0;
      const double growth = inner ? width(k + 1) - width(k - 1) : 0;
      lines[d][k - row.first[d]] += (d == direction ? offset * width(k) : 0) -
                                    std::clamp(growth / 12, -width(k) / 8, width(k) / 8);
    }
  }
  return tensor_points(lines);
}

/// The values at the centres give ∫ f dρ to second order. To fourth order, by Taylor's series and
/// an integration by parts, a cell of width h has the weight f − h² f″/24 − h h′ f′/6.
std::vector<double> row_of_weights(const Observable& f, const Mesh& mesh, const Block& row,
                                   int order) {
  const auto at = [&](int d, double offset) {
    return values_at(f, mesh.chart(), points_in(mesh, row, d, offset, order));
  };
  std::vector<double> weights = at(0, 0);
  if (order != 4 || !f.smooth) return weights;
  const std::vector<double> middle = weights;
  for (int side = 0; side < 2 * mesh.dimension(); ++side) {
    const std::vector<double> beside = at(side / 2, side % 2 == 0 ? 0.25 : -0.25);
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] -= (beside[i] - middle[i]) * 16 / 24;
  }
  return weights;
}

/// A jump shows as a centre that is far from the mean of the corners.
void average_across_jumps(const Observable& f, const Mesh& mesh, const Block& row,
                          std::vector<double>& weights) {
  const Block vertices = row.grown(mesh.dimension(), 0, 1);
  const std::vector<double> at_vertices =
      values_at(f, mesh.chart(), tensor_points(mesh.edges(row)));
  std::vector<double> values;
  for_each(row, [&](const Index& cell) {
    double& weight = weights[cell[0]];
    values = {weight};
    for_each({cell, Block::cube(mesh.dimension(), 2).count},
             [&](const Index& vertex) { values.push_back(at_vertices[vertices.place(vertex)]); });
    const auto [least, most] = std::ranges::minmax(values);
    const double mean = std::reduce(values.begin(), values.end()) / values.size();
    if (std::abs(mean - weight) > 0.05 * (most - least)) weight = cell_average(f, mesh, cell);
  });
}

CellArray weights_of(const Observable& f, const Mesh& mesh, const Case& problem) {
  CellArray weights = mesh.make_array();
  for_each_row(mesh.cells(), [&](const Index& first) {
    const Block cells = mesh.cells().row(first);
    std::vector<double> row =
        holds_point_values(problem)
            ? values_at(f, mesh.chart(), tensor_points(grid_points(mesh, cells)))
            : row_of_weights(f, mesh, cells, problem.scheme.order);
    if (!f.smooth) average_across_jumps(f, mesh, cells, row);
    std::ranges::copy(row, &weights[first]);
    const auto broken = std::ranges::find_if(row, [](double x) { return !std::isfinite(x); });
    if (broken == row.end()) return;
    throw Refusal(Code::undefined_value,
                  "the function whose mean is the column \"{}\" is not finite at {}.\nChange it, "
                  "or keep the box inside the region where it is",
                  f.name, mesh.describe(first + along(0, static_cast<int>(broken - row.begin()))));
  });
  return weights;
}

/// A convex function is largest at a corner.
double range_of_quadratic(const Observable& psi, const Chart& chart) {
  const auto [least, most] = std::ranges::minmax(values_at(psi, chart, chart.extremes()));
  return most - least;
}

/// ψ(mean) + ½ trace(H Σ).
double mean_of_quadratic(const Potential& potential, const Record& record) {
  std::vector<double> hessian(record.covariance.size());
  potential.hessian(record.mean, hessian);
  return potential.value(record.mean) +
         std::inner_product(hessian.begin(), hessian.end(), record.covariance.begin(), 0.0) / 2;
}

}  // namespace

MeshMeans::MeshMeans(const Case& problem, const Mesh& mesh)
    : kernels_(mesh.kernels()),
      potential_(*problem.model().potential),
      observables_(observables_of(problem.model())) {
  for (const Observable& f : observables_) {
    if (ranges_.empty() && potential_.quadratic()) {
      ranges_.emplace_back(f.name, range_of_quadratic(f, mesh.chart()));
      continue;
    }
    mesh.ranks().agree([&] { weights_.push_back(weights_of(f, mesh, problem)); });
    ranges_.emplace_back(f.name, mesh.range(weights_.back()));
  }
}

void MeshMeans::add(const Block& tile, ConstView masses, std::span<double> sums) const {
  for (std::size_t c = 0; c < weights_.size(); ++c)
    sums[c] += kernels_.dot(tile, weights_[c], masses);
}

Columns MeshMeans::columns(std::vector<double> sums, const Record& record) const {
  if (potential_.quadratic()) sums.insert(sums.begin(), mean_of_quadratic(potential_, record));
  Columns columns;
  for (std::size_t c = 0; c < sums.size(); ++c) columns.emplace_back(observables_[c].name, sums[c]);
  return columns;
}

bool MeshMeans::rough(std::string_view name) const {
  const auto found = std::ranges::find(observables_, name, &Observable::name);
  if (found == observables_.begin()) return exponent_at_zero(potential_) != 1;
  return found != observables_.end() && !found->smooth;
}

}  // namespace mirrorflow
