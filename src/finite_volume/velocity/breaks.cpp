#include "finite_volume/velocity/breaks.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <set>

#include "core/lagrange.hpp"

namespace mirrorflow {
namespace {

/// Vertices across another direction: evenly spaced ones, and some close to zero.
std::vector<double> probe_vertices(const Axis& axis) {
  constexpr int even = 37;
  std::set<int> vertices;
  for (long k = 0; k <= even; ++k) vertices.insert(static_cast<int>(k * axis.cells() / even));
  const int anchor = axis.nearest_vertex(0);
  for (int away = 0; away < axis.cells() / even + 1; away = 3 * away + 1) {
    vertices.insert({std::max(anchor - away, 0), std::min(anchor + away, axis.cells())});
  }
  std::vector<double> lines;
  lines.reserve(vertices.size());
  for (const int vertex : vertices) lines.push_back(axis.edge(vertex));
  return lines;
}

/// A point on each of the lines along direction d. In three dimensions a grid of those vertices
/// would be too many, so each meets a few of the others, and the box's edges and axis are added.
std::vector<Point> probe_lines(const Chart& chart, int d) {
  const int dimension = chart.dimension();
  std::vector<Point> lines;
  if (dimension == 1) return {chart.lower()};
  const int a = (d + 1) % dimension;
  const int b = (d + 2) % dimension;
  const std::vector<double> first = probe_vertices(chart.axis(a));
  const std::vector<double> second = probe_vertices(chart.axis(b));
  for (std::size_t k = 0; k < first.size() * (dimension == 3 ? 2 : 1); ++k) {
    Point& point = lines.emplace_back(chart.lower());
    point[a] = first[k % first.size()];
    point[b] =
        second[static_cast<std::size_t>(std::fmod(k * std::numbers::phi, 1.0) * second.size())];
  }
  const Points extremes = chart.extremes();
  for (std::size_t k = 0; k < extremes.size() && dimension == 3; ++k) {
    if (extremes[k][d] == chart.axis(d).upper()) lines.push_back(extremes[k]);
  }
  return lines;
}

class PieceTester {
 public:
  PieceTester(const Chart& chart, int d, const ScaledFunctions& functions)
      : axis_(chart.axis(d)), d_(d), functions_(functions), lines_(probe_lines(chart, d)) {}

  /// The error between two vertices, at the ends and where it peaks between the usual nodes.
  double operator()(int one_end, int other_end, int count = nodes_per_piece) const {
    const double lower = axis_.edge(std::min(one_end, other_end));
    const double upper = axis_.edge(std::max(one_end, other_end));
    const std::vector<double> usual = chebyshev_nodes(lower, upper);
    const std::vector<double> nodes = chebyshev_nodes(lower, upper, count);
    std::vector<double> along = nodes;
    along.insert(along.end(), {lower, upper});
    for (int a = 1; a + 1 < nodes_per_piece; a += 2) along.push_back((usual[a] + usual[a + 1]) / 2);

    Points points(along.size() * lines_.size(), static_cast<int>(lines_[0].size()));
    for (std::size_t k = 0; k < points.size(); ++k) {
      points.set(k, lines_[k / along.size()]);
      points.axis(d_)[k] = along[k % along.size()];
    }
    const std::vector<double> values = functions_(points);
    double worst = 0;
    for (std::size_t check = nodes.size(); check < along.size(); ++check) {
      const std::vector<double> weights = lagrange_weights(nodes, along[check]);
      for (std::size_t line = 0; line < values.size(); line += along.size()) {
        const double error =
            std::abs(std::inner_product(weights.begin(), weights.end(), &values[line], 0.0) -
                     values[line + check]);
        if (std::isnan(error)) return std::numeric_limits<double>::infinity();
        worst = std::max(worst, error);
      }
    }
    return worst;
  }

 private:
  const Axis& axis_;
  int d_;
  const ScaledFunctions& functions_;
  std::vector<Point> lines_;
};

/// The breaks after `vertex`, up to `end`.
void march(const PieceTester& error_of, int vertex, int end, double tolerance,
           MeasuredBreaks& found) {
  const int direction = end > vertex ? 1 : -1;
  double length = std::abs(end - vertex);
  while (vertex != end) {
    // Equal shares of what is left, so that the last piece is no sliver.
    const double left = std::abs(end - vertex);
    const int cells = static_cast<int>(std::ceil(left / std::ceil(left / std::max(length, 1.0))));
    if (is_exact_piece(cells)) {
      vertex += direction * std::min(nodes_per_piece, static_cast<int>(left));
      found.breaks.push_back(vertex);
      length = 2 * nodes_per_piece;
      continue;
    }
    const double error = error_of(vertex, vertex + direction * cells);
    // Where the functions are smooth, the error goes as the length to the number of nodes.
    const double factor = std::pow(0.7 * tolerance / error, 1.0 / nodes_per_piece);
    if (error <= tolerance) {
      vertex += direction * cells;
      found.breaks.push_back(vertex);
      found.error = std::max(found.error, error);
      length = cells * std::clamp(factor, 1.0, 4.0);
    } else {
      length = std::min(cells * std::clamp(factor, 0.3, 0.9), cells - 1.0);
    }
    length = std::floor(length);
  }
}

}  // namespace

MeasuredBreaks polynomial_breaks(const Chart& chart, int d, const ScaledFunctions& functions) {
  const Axis& axis = chart.axis(d);
  const PieceTester tester(chart, d, functions);
  const std::set<int> ends{0, axis.nearest_vertex(0), axis.cells()};
  for (int degree = 1; degree <= 3; ++degree) {
    // The variances and the dissipation have twice the degree.
    MeasuredBreaks found{{ends.begin(), ends.end()}, 0, 2 * degree + 1};
    for (std::size_t k = 0; k + 1 < found.breaks.size(); ++k)
      found.error = std::max(found.error, tester(found.breaks[k], found.breaks[k + 1], degree + 1));
    if (found.error < 1e-11) return found;
  }
  return {};
}

MeasuredBreaks choose_breaks(const Chart& chart, int d, const ScaledFunctions& functions,
                             double tolerance) {
  const Axis& axis = chart.axis(d);
  const PieceTester tester(chart, d, functions);
  const int anchor = axis.nearest_vertex(0);
  MeasuredBreaks found{{anchor}};
  march(tester, anchor, 0, tolerance, found);
  march(tester, anchor, axis.cells(), tolerance, found);
  std::sort(found.breaks.begin(), found.breaks.end());
  return found;
}

}  // namespace mirrorflow
