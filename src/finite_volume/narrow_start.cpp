#include "finite_volume/narrow_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/small_matrix.hpp"

namespace mirrorflow {
namespace {

/// The most cells that the straight line between two θ crosses in any direction.
double cells_between(const Chart& chart, Point from, Point to) {
  if (!chart.potential().contains(from) || !chart.potential().contains(to)) return INFINITY;
  for (Point* point : {&from, &to}) *point = chart.from_theta(*point).value();
  double most = 0;
  for (int d = 0; d < chart.dimension(); ++d) {
    const Axis& axis = chart.axis(d);
    const double length = axis.upper() - axis.lower();
    const auto index = [&](double x) {
      const double periods = axis.periodic() ? std::floor((x - axis.lower()) / length) : 0;
      x -= periods * length;
      const int vertex = std::min(axis.nearest_vertex(x), axis.cells() - 1);
      const int cell = vertex > 0 && x < axis.edge(vertex) ? vertex - 1 : vertex;
      return periods * axis.cells() + cell +
             (x - axis.edge(cell)) / (axis.edge(cell + 1) - axis.edge(cell));
    };
    most = std::max(most, std::abs(index(to[d]) - index(from[d])));
  }
  return most;
}

constexpr double deviations = 7;

/// From the Cholesky factor whose pivot is always the direction in which what is left spans the
/// most cells. The last side is then about its thinnest.
Frame frame_of_gaussian(const Gaussian& gaussian, const Chart& chart) {
  const int dimension = chart.dimension();
  Matrix left = matrix_of(gaussian.covariance.data(), dimension);
  Frame frame{Point(gaussian.mean), {}};
  std::vector<int> unused(dimension);
  std::iota(unused.begin(), unused.end(), 0);
  while (!unused.empty()) {
    const int wide = *std::ranges::max_element(unused, {}, [&](int d) {
      Frame upright{frame.origin, {Point::filled(dimension)}};
      upright.sides[0][d] = std::sqrt(left[d][d]);
      return upright.cells_along(0, 1, chart);
    });
    Point side = Point::filled(dimension);
    for (const int d : unused) side[d] = left[d][wide] / std::sqrt(left[wide][wide]);
    for (const int a : unused) {
      for (const int b : unused) left[a][b] -= side[a] * side[b];
    }
    for (double& entry : side) entry *= deviations;
    frame.sides.push_back(side);
    std::erase(unused, wide);
  }
  return frame;
}

}  // namespace

std::vector<double> midpoints(double lower, double upper, double count) {
  std::vector<double> points(static_cast<std::size_t>(count));
  for (std::size_t k = 0; k < points.size(); ++k)
    points[k] = std::lerp(lower, upper, (k + 0.5) / points.size());
  return points;
}

Point Frame::at(const Point& z) const {
  Point point = origin;
  for (std::size_t k = 0; k < sides.size(); ++k) {
    for (std::size_t d = 0; d < point.size(); ++d) point[d] += z[k] * sides[k][d];
  }
  return point;
}

double Frame::cells_along(std::size_t k, double z, const Chart& chart) const {
  const auto end = [&](double sign) {
    Point steps = Point::filled(chart.dimension());
    steps[k] = sign * z;
    return at(steps);
  };
  return cells_between(chart, end(-1), end(1));
}

Frame frame_of(const Region& box) {
  Frame frame{Point(box.lower), {}};
  for (std::size_t d = 0; d < box.lower.size(); ++d) {
    frame.origin[d] = (box.lower[d] + box.upper[d]) / 2;
    frame.sides.push_back(Point::filled(static_cast<int>(box.lower.size())));
    frame.sides[d][d] = (box.upper[d] - box.lower[d]) / 2;
  }
  return frame;
}

WeightedPoints sampled(const InitialDensity& initial, const Frame& frame, const Chart& chart) {
  const int dimension = chart.dimension();
  // Along each direction. The more there are, the fewer it can afford.
  const int points_a_cell = dimension < 3 ? 8 : 4;
  const double fewest = std::array{1024, 128, 32}.at(dimension - 1);
  double most_cells = 0;
  for (int d = 0; d < dimension; ++d)
    most_cells = std::max<double>(most_cells, chart.axis(d).cells());
  GridLines lines;
  Matrix sides = identity_matrix;
  for (int k = 0; k < dimension; ++k) {
    const double cells = std::min(frame.cells_along(k, 1, chart), most_cells);
    lines.push_back(midpoints(-1, 1, std::max(points_a_cell * cells, fewest)));
    std::ranges::copy(frame.sides[k], sides[k].begin());
  }
  WeightedPoints points{tensor_points(lines), {}};
  for (std::size_t k = 0; k < points.thetas.size(); ++k)
    points.thetas.set(k, frame.at(points.thetas[k]));
  points.weights.resize(points.thetas.size());
  initial.evaluate(points.thetas, points.weights);
  const double volume = std::ldexp(std::abs(determinant(sides)), dimension);
  for (double& weight : points.weights) weight *= volume / points.weights.size();
  return points;
}

bool is_narrow(const InitialDensity& initial, const Chart& chart) {
  if (const std::optional<Gaussian> gaussian = initial.gaussian())
    return frame_of_gaussian(*gaussian, chart)
               .cells_along(chart.dimension() - 1, 0.5 / deviations, chart) < narrow_deviation;
  if (initial.smooth() || !initial.normalised()) return false;
  const Frame frame = frame_of(initial.support(0).value());
  for (int d = 0; d < chart.dimension(); ++d) {
    if (frame.cells_along(d, 1, chart) < 3) return true;
  }
  return false;
}

CellArray deposited(const InitialDensity& initial, const Mesh& mesh) {
  const std::optional<Gaussian> gaussian = initial.gaussian();
  const Frame frame =
      gaussian ? frame_of_gaussian(*gaussian, mesh.chart()) : frame_of(initial.support(0).value());
  CellArray masses = mesh.make_array();
  deposit(sampled(initial, frame, mesh.chart()), mesh, masses);
  return masses;
}

}  // namespace mirrorflow
