#include "upwind/narrow_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mirrorflow {
namespace {

constexpr int points_a_cell = 8;

struct WeightedPoints {
  Points thetas;
  std::vector<double> weights;
};

std::vector<double> midpoints(double lower, double upper, double count) {
  std::vector<double> points(static_cast<std::size_t>(count));
  for (std::size_t k = 0; k < points.size(); ++k)
    points[k] = std::lerp(lower, upper, (k + 0.5) / points.size());
  return points;
}

/// The most cells that the straight line between two θ crosses in either direction.
double cells_between(const Chart& chart, Point from, Point to) {
  if (!chart.potential().contains(from) || !chart.potential().contains(to)) return INFINITY;
  for (Point* point : {&from, &to}) {
    if (chart.mirror()) chart.potential().gradient(Point(*point), *point);
  }
  double most = 0;
  for (int d = 0; d < mesh_dimensions; ++d) {
    const Axis& axis = chart.axis(d);
    const auto index = [&](double x) {
      const int vertex = std::min(axis.nearest_vertex(x), axis.cells() - 1);
      const int cell = vertex > 0 && x < axis.edge(vertex) ? vertex - 1 : vertex;
      return cell + (x - axis.edge(cell)) / (axis.edge(cell + 1) - axis.edge(cell));
    };
    most = std::max(most, std::abs(index(to[d]) - index(from[d])));
  }
  return most;
}

/// The start as the image of a box under origin + Σ z_k sides[k], with −1 < z_k < 1.
struct Frame {
  Point origin;
  std::array<Point, mesh_dimensions> sides;

  Point at(double first, double second) const {
    return {origin[0] + first * sides[0][0] + second * sides[1][0],
            origin[1] + first * sides[0][1] + second * sides[1][1]};
  }
  double cells_along(int k, double z, const Chart& chart) const {
    return cells_between(chart, at(-z * (1 - k), -z * k), at(z * (1 - k), z * k));
  }
};

Frame frame_of(const Region& box) {
  return {{(box.lower[0] + box.upper[0]) / 2, (box.lower[1] + box.upper[1]) / 2},
          {{{(box.upper[0] - box.lower[0]) / 2, 0}, {0, (box.upper[1] - box.lower[1]) / 2}}}};
}

constexpr double deviations = 7;

/// From the Cholesky factor that starts with the direction in which it spans more cells. The second
/// side is then about its thinnest.
Frame frame_of(const Gaussian& gaussian, const Chart& chart) {
  const std::vector<double>& c = gaussian.covariance;
  const Frame upright{{gaussian.mean[0], gaussian.mean[1]},
                      {{{std::sqrt(c[0]), 0}, {0, std::sqrt(c[3])}}}};
  const int wide = upright.cells_along(0, 1, chart) >= upright.cells_along(1, 1, chart) ? 0 : 1;
  Frame frame{upright.origin, {}};
  const double first = std::sqrt(c[3 * wide]);
  frame.sides[0][wide] = deviations * first;
  frame.sides[0][1 - wide] = deviations * c[1] / first;
  frame.sides[1][1 - wide] =
      deviations * std::sqrt(c[3 * (1 - wide)] - c[1] / first * c[1] / first);
  return frame;
}

/// By the midpoint rule.
WeightedPoints sampled(const InitialDensity& initial, const Frame& frame, const Chart& chart) {
  std::array<std::vector<double>, mesh_dimensions> along;
  for (int k = 0; k < mesh_dimensions; ++k) {
    const double cells = std::min<double>(frame.cells_along(k, 1, chart),
                                          std::max(chart.axis(0).cells(), chart.axis(1).cells()));
    along[k] = midpoints(-1, 1, std::max(points_a_cell * cells, 128.0));
  }
  WeightedPoints points{tensor_points(along[0], along[1]), {}};
  for (std::size_t k = 0; k < points.thetas.size(); ++k)
    points.thetas.set(k, frame.at(points.thetas[k][0], points.thetas[k][1]));
  points.weights.resize(points.thetas.size());
  initial.evaluate(points.thetas, points.weights);
  const double area =
      4 * std::abs(frame.sides[0][0] * frame.sides[1][1] - frame.sides[0][1] * frame.sides[1][0]);
  for (double& weight : points.weights) weight *= area / points.weights.size();
  return points;
}

/// The linear weights of points on the centres along one direction.
class Sharing {
 public:
  /// The centres are taken in θ where that is possible, since the moments are.
  Sharing(const Chart& chart, int d) {
    const Axis& axis = chart.axis(d);
    for (int cell = 0; cell < axis.cells(); ++cell)
      centres_.push_back(chart.rectangular_in_theta() ? chart.theta_along(d, axis.centre(cell))
                                                      : axis.centre(cell));
  }

  /// The lower of the two cells, and the upper one's share.
  std::pair<int, double> operator()(double x) const {
    const auto cell =
        std::upper_bound(centres_.begin() + 1, centres_.end() - 1, x) - centres_.begin() - 1;
    return {cell,
            std::clamp((x - centres_[cell]) / (centres_[cell + 1] - centres_[cell]), 0.0, 1.0)};
  }

  void match_variance(std::span<double> xs, const std::vector<double>& weights) const {
    const double mean = std::inner_product(xs.begin(), xs.end(), weights.begin(), 0.0) /
                        std::accumulate(weights.begin(), weights.end(), 0.0);
    const auto excess = [&](double factor) {
      double sum = 0;
      for (std::size_t k = 0; k < xs.size(); ++k) {
        const auto [cell, share] = (*this)(mean + factor * (xs[k] - mean));
        const auto square = [&](double x) { return (x - mean) * (x - mean); };
        sum += weights[k] * (std::lerp(square(centres_[cell]), square(centres_[cell + 1]), share) -
                             square(xs[k]));
      }
      return sum;
    };
    double lower = 0;
    for (double step = 0.5; step > 1e-6; step /= 2) {
      if (excess(lower + step) <= 0) lower += step;
    }
    for (double& x : xs) x = mean + lower * (x - mean);
  }

 private:
  std::vector<double> centres_;
};

void deposit(const WeightedPoints& points, const Mesh& mesh, CellArray& masses) {
  const Chart& chart = mesh.chart();
  std::array<std::vector<double>, mesh_dimensions> places;
  std::vector<double> weights;
  for (std::size_t k = 0; k < points.weights.size(); ++k) {
    const Point theta = points.thetas[k];
    if (points.weights[k] == 0 || !chart.potential().contains(theta)) continue;
    Point point = theta;
    if (chart.mirror()) chart.potential().gradient(theta, point);
    const auto inside = [&](int d) {
      return point[d] >= chart.axis(d).lower() && point[d] <= chart.axis(d).upper();
    };
    if (!inside(0) || !inside(1)) continue;
    for (int d = 0; d < mesh_dimensions; ++d)
      places[d].push_back(chart.rectangular_in_theta() ? theta[d] : point[d]);
    weights.push_back(points.weights[k]);
  }
  const std::array sharing{Sharing(chart, 0), Sharing(chart, 1)};
  for (int d = 0; d < mesh_dimensions; ++d) sharing[d].match_variance(places[d], weights);
  const Block& mine = mesh.block();
  for (std::size_t k = 0; k < weights.size(); ++k) {
    const std::pair across = sharing[0](places[0][k]);
    const std::pair up = sharing[1](places[1][k]);
    for_each({{across.first, up.first}, {2, 2}}, [&](int i, int j) {
      if (i < mine.first[0] || i >= mine.end(0) || j < mine.first[1] || j >= mine.end(1)) return;
      masses(i - mine.first[0], j - mine.first[1]) +=
          weights[k] * (i > across.first ? across.second : 1 - across.second) *
          (j > up.first ? up.second : 1 - up.second);
    });
  }
}

/// The boxes in which a formula is above `threshold` times its largest value, on a grid of the box:
/// the products of the stretches of its columns and of its rows.
std::vector<Region> patches(const InitialDensity& initial, const Region& box, int count,
                            double threshold) {
  const std::vector<double> columns = midpoints(box.lower[0], box.upper[0], count);
  const std::vector<double> rows = midpoints(box.lower[1], box.upper[1], count);
  std::array<std::vector<double>, mesh_dimensions> largest{std::vector<double>(count),
                                                           std::vector<double>(count)};
  std::vector<double> values(count);
  for (int j = 0; j < count; ++j) {
    initial.evaluate(tensor_points(columns, {rows[j]}), values);
    for (int i = 0; i < count; ++i) largest[0][i] = std::max(largest[0][i], values[i]);
    largest[1][j] = std::ranges::max(values);
  }
  std::array<std::vector<std::array<double, 2>>, mesh_dimensions> stretches;
  const double least = threshold * std::ranges::max(largest[0]);
  for (int d = 0; d < mesh_dimensions; ++d) {
    const auto edge = [&](int k) {
      return std::lerp(box.lower[d], box.upper[d], std::clamp(1.0 * k / count, 0.0, 1.0));
    };
    for (int k = 0; k < count; ++k) {
      if (!(largest[d][k] > least)) continue;
      if (stretches[d].empty() || stretches[d].back()[1] < edge(k - 1))
        stretches[d].push_back({edge(k - 1), 0});
      stretches[d].back()[1] = edge(k + 2);
    }
  }
  std::vector<Region> found;
  for (const auto& across : stretches[0]) {
    for (const auto& up : stretches[1]) found.push_back({{across[0], up[0]}, {across[1], up[1]}});
  }
  return found;
}

}  // namespace

bool is_narrow(const InitialDensity& initial, const Chart& chart) {
  if (const std::optional<Gaussian> gaussian = initial.gaussian())
    return frame_of(*gaussian, chart).cells_along(1, 0.5 / deviations, chart) < 0.8;
  if (initial.smooth() || !initial.normalised()) return false;
  const Frame frame = frame_of(initial.support(0).value());
  return std::min(frame.cells_along(0, 1, chart), frame.cells_along(1, 1, chart)) < 3;
}

CellArray deposited(const InitialDensity& initial, const Mesh& mesh) {
  const std::optional<Gaussian> gaussian = initial.gaussian();
  const Frame frame =
      gaussian ? frame_of(*gaussian, mesh.chart()) : frame_of(initial.support(0).value());
  CellArray masses = mesh.make_array();
  deposit(sampled(initial, frame, mesh.chart()), mesh, masses);
  return masses;
}

bool may_hide_spikes(const Mesh& mesh, const CellArray& masses) {
  if (!mesh.chart().rectangular_in_theta()) return false;
  const Index cells = mesh.partition().cells();
  std::vector<double> sums(cells[0] + cells[1]);  // of the columns, and then of the rows
  for_each(mesh.cells(), [&](int i, int j) {
    sums[mesh.block().first[0] + i] += masses(i, j);
    sums[cells[0] + mesh.block().first[1] + j] += masses(i, j);
  });
  mesh.ranks().sum(sums);
  const auto gathered = [](std::span<const double> part) {
    return part.size() >= 8 &&
           std::ranges::max(part) >= 0.3 * std::accumulate(part.begin(), part.end(), 0.0);
  };
  return gathered(std::span(sums).first(cells[0])) || gathered(std::span(sums).last(cells[1]));
}

std::optional<CellArray> deposited_spikes(const InitialDensity& initial, const Mesh& mesh) {
  const Chart& chart = mesh.chart();
  Region box;
  for (int d = 0; d < mesh_dimensions; ++d) {
    box.lower.push_back(chart.theta_along(d, chart.axis(d).lower()));
    box.upper.push_back(chart.theta_along(d, chart.axis(d).upper()));
  }
  // The first grid may only graze a spike, so there any value counts.
  std::vector<Region> found = patches(initial, box, 2048, 0);
  constexpr std::size_t most_patches = 256;
  for (int zoom = 0; zoom < 2 && found.size() <= most_patches; ++zoom) {
    std::vector<Region> closer;
    for (const Region& patch : found) {
      for (Region& part : patches(initial, patch, 256, 1e-14)) closer.push_back(std::move(part));
    }
    found = std::move(closer);
  }
  if (found.empty() || found.size() > most_patches) return std::nullopt;
  CellArray masses = mesh.make_array();
  for (const Region& patch : found) deposit(sampled(initial, frame_of(patch), chart), mesh, masses);
  return masses;
}

}  // namespace mirrorflow
