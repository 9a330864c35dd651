#include "mesh_field/breaks.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "core/lagrange.hpp"

namespace mirrorflow {
namespace {

/// Vertices across the other direction: evenly spaced ones, and some close to zero.
std::vector<double> probe_lines(const Axis& axis) {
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

class PieceTester {
 public:
  PieceTester(const Chart& chart, int d, const ScaledFunctions& functions)
      : axis_(chart.axis(d)),
        d_(d),
        functions_(functions),
        lines_(probe_lines(chart.axis(1 - d))) {}

  /// The error between two vertices, at the ends and where it peaks between nodes.
  double operator()(int one_end, int other_end) const {
    const double lower = axis_.edge(std::min(one_end, other_end));
    const double upper = axis_.edge(std::max(one_end, other_end));
    const std::vector<double> nodes = chebyshev_nodes(lower, upper);
    std::vector<double> along = nodes;
    along.insert(along.end(), {lower, upper});
    for (int a = 1; a + 1 < nodes_per_piece; a += 2) along.push_back((nodes[a] + nodes[a + 1]) / 2);

    Points points = tensor_points(along, lines_);
    if (d_ == 1) std::swap_ranges(points.axis(0), points.axis(1), points.axis(1));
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
  std::vector<double> lines_;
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
