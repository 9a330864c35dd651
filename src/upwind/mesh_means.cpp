#include "upwind/mesh_means.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

std::vector<double> values_at(const Observable& f, const Chart& chart, const Points& points) {
  const Points thetas = chart.theta(points);
  std::vector<double> values(thetas.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = f.value(thetas[k]);
  return values;
}

/// On a Fibonacci lattice, no two of whose points share a row or a column. So a jump is placed to
/// a small part of the cell (Sloan and Joe 1994, chapter 4).
double cell_average(const Observable& f, const Mesh& mesh, int i, int j) {
  constexpr int count = 233;
  constexpr int stride = 144;
  Points points(count);
  for (int k = 0; k < count; ++k) {
    points.set(
        k, {std::lerp(mesh.edge(0, i), mesh.edge(0, i + 1), (k + 0.5) / count),
            std::lerp(mesh.edge(1, j), mesh.edge(1, j + 1), (k * stride % count + 0.5) / count)});
  }
  const std::vector<double> values = values_at(f, mesh.chart(), points);
  return std::reduce(values.begin(), values.end()) / count;
}

/// For each of this rank's cells along d, the point at `offset` widths from its centre. At order 4
/// the points move against the growth of the widths, as `row_of_weights` explains.
std::vector<double> points_along(const Mesh& mesh, int d, double offset, int order) {
  const auto width = [&](int k) { return mesh.edge(d, k + 1) - mesh.edge(d, k); };
  std::vector<double> points;
  for (int k = 0; k < mesh.block().count[d]; ++k) {
    const bool inner = width(k - 1) > 0 && width(k + 1) > 0;
    const double growth = order == 4 && inner ? width(k + 1) - width(k - 1) : 0;
    points.push_back(mesh.centre(d, k) + offset * width(k) -
                     std::clamp(growth / 12, -width(k) / 8, width(k) / 8));
  }
  return points;
}

/// The values at the centres give ∫ f dρ to second order. To fourth order, by Taylor's series and
/// an integration by parts, a cell of width h has the weight f − h² f″/24 − h h′ f′/6.
std::vector<double> row_of_weights(const Observable& f, const Mesh& mesh, int j, int order) {
  const auto at = [&](double across, double up) {
    const double y = order == 4 ? points_along(mesh, 1, up, order)[j] : mesh.centre(1, j);
    return values_at(f, mesh.chart(), tensor_points(points_along(mesh, 0, across, order), {y}));
  };
  std::vector<double> weights = at(0, 0);
  if (order != 4 || !f.smooth) return weights;
  const std::vector<double> middle = weights;
  for (const auto& [across, up] : {std::pair{0.25, 0.0}, {-0.25, 0.0}, {0.0, 0.25}, {0.0, -0.25}}) {
    const std::vector<double> beside = at(across, up);
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] -= (beside[i] - middle[i]) * 16 / 24;
  }
  return weights;
}

/// A jump shows as a centre that is far from the mean of the corners.
void average_across_jumps(const Observable& f, const Mesh& mesh, int j, std::vector<double>& row) {
  const int count = static_cast<int>(row.size());
  const std::vector<double> corners = values_at(
      f, mesh.chart(), tensor_points(mesh.edges(0, 0, count + 1), mesh.edges(1, j, j + 2)));
  for (int i = 0; i < count; ++i) {
    const std::array five{corners[i], corners[i + 1], corners[count + 1 + i],
                          corners[count + 2 + i], row[i]};
    const auto [least, most] = std::ranges::minmax(five);
    if (std::abs(std::reduce(five.begin(), five.end()) / 5 - row[i]) > 0.05 * (most - least))
      row[i] = cell_average(f, mesh, i, j);
  }
}

CellArray weights_of(const Observable& f, const Mesh& mesh, int order) {
  CellArray weights = mesh.make_array();
  for (int j = 0; j < mesh.block().count[1]; ++j) {
    std::vector<double> row = row_of_weights(f, mesh, j, order);
    if (!f.smooth) average_across_jumps(f, mesh, j, row);
    std::ranges::copy(row, weights.rows()[j]);
    const auto broken = std::ranges::find_if(row, [](double x) { return !std::isfinite(x); });
    if (broken == row.end()) continue;
    throw InputError(fmt::format(
        "the function whose mean is the column \"{}\" is not finite at {}. Change it, or keep the "
        "box inside the region where it is",
        f.name, mesh.describe(static_cast<int>(broken - row.begin()), j)));
  }
  return weights;
}

double range_of(const Mesh& mesh, const CellArray& values) {
  std::array ends{-HUGE_VAL, -HUGE_VAL};
  for_each(mesh.cells(), [&](int i, int j) {
    ends = {std::max(ends[0], -values(i, j)), std::max(ends[1], values(i, j))};
  });
  mesh.ranks().max(ends);
  return ends[0] + ends[1];
}

/// A convex function is largest at a corner.
double range_of_quadratic(const Observable& psi, const Chart& chart) {
  const auto ends = [&](int d) {
    const Axis& axis = chart.axis(d);
    return std::vector{axis.lower(), std::clamp(0.0, axis.lower(), axis.upper()), axis.upper()};
  };
  const auto [least, most] =
      std::ranges::minmax(values_at(psi, chart, tensor_points(ends(0), ends(1))));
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
    : potential_(*problem.model.potential),
      mesh_(mesh),
      observables_(observables_of(problem.model)) {
  for (const Observable& f : observables_) {
    if (ranges_.empty() && potential_.quadratic()) {
      ranges_.emplace_back(f.name, range_of_quadratic(f, mesh.chart()));
      continue;
    }
    mesh.ranks().agree([&] { weights_.push_back(weights_of(f, mesh, problem.scheme.order)); });
    ranges_.emplace_back(f.name, range_of(mesh, weights_.back()));
  }
}

Columns MeshMeans::operator()(const CellArray& masses, const Record& record) const {
  const Index cells = mesh_.block().count;
  std::vector<double> sums;
  for (const CellArray& weights : weights_) {
    double& sum = sums.emplace_back(0);
    for (int j = 0; j < cells[1]; ++j)
      sum += std::transform_reduce(masses.rows()[j], masses.rows()[j] + cells[0], weights.rows()[j],
                                   0.0);
  }
  if (!sums.empty()) mesh_.ranks().sum(sums);
  if (potential_.quadratic()) sums.insert(sums.begin(), mean_of_quadratic(potential_, record));
  Columns columns;
  for (std::size_t c = 0; c < sums.size(); ++c) columns.emplace_back(observables_[c].name, sums[c]);
  return columns;
}

bool MeshMeans::rough(std::string_view name) const {
  const auto found = std::ranges::find(observables_, name, &Observable::name);
  if (found == observables_.begin()) return !potential_.quadratic();
  return found != observables_.end() && !found->smooth;
}

}  // namespace mirrorflow
