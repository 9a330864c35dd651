#include "finite_volume/narrow_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/small_matrix.hpp"
#include "formula/peaks.hpp"
#include "model/formula_start.hpp"
#include "model/region.hpp"

namespace mirrorflow {
namespace {

/// How finely a start is sampled along each direction. The more there are, the fewer it can afford.
struct Sampling {
  int points_a_cell;
  int fewest_points;
  int first_search;  // for a formula's patches, in the whole box
  int closer_search;

  static Sampling of(std::size_t dimension) {
    constexpr Sampling all[]{{8, 1024, 1 << 20, 4096}, {8, 128, 2048, 256}, {4, 32, 192, 48}};
    return all[dimension - 1];
  }
};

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

/// The most cells that the straight line between two θ crosses in any direction.
double cells_between(const Chart& chart, Point from, Point to) {
  if (!chart.potential().contains(from) || !chart.potential().contains(to)) return INFINITY;
  for (Point* point : {&from, &to}) {
    if (chart.mirror()) chart.potential().gradient(Point(*point), *point);
  }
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

/// The start as the image of a box under origin + Σ z_k sides[k], with −1 < z_k < 1.
struct Frame {
  Point origin;
  std::vector<Point> sides;

  Point at(const Point& z) const {
    Point point = origin;
    for (std::size_t k = 0; k < sides.size(); ++k) {
      for (std::size_t d = 0; d < point.size(); ++d) point[d] += z[k] * sides[k][d];
    }
    return point;
  }
  double cells_along(std::size_t k, double z, const Chart& chart) const {
    const auto end = [&](double sign) {
      Point steps = Point::filled(chart.dimension());
      steps[k] = sign * z;
      return at(steps);
    };
    return cells_between(chart, end(-1), end(1));
  }
};

Frame frame_of(const Region& box) {
  Frame frame{Point(box.lower), {}};
  for (std::size_t d = 0; d < box.lower.size(); ++d) {
    frame.origin[d] = (box.lower[d] + box.upper[d]) / 2;
    frame.sides.push_back(Point::filled(static_cast<int>(box.lower.size())));
    frame.sides[d][d] = (box.upper[d] - box.lower[d]) / 2;
  }
  return frame;
}

constexpr double deviations = 7;
/// The cells that a deviation must span, for Gauss points to integrate a normal density.
constexpr double narrow_deviation = 0.8;

/// From the Cholesky factor whose pivot is always the direction in which what is left spans the
/// most cells. The last side is then about its thinnest.
Frame frame_of(const Gaussian& gaussian, const Chart& chart) {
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

/// By the midpoint rule.
WeightedPoints sampled(const InitialDensity& initial, const Frame& frame, const Chart& chart) {
  const int dimension = chart.dimension();
  const Sampling sampling = Sampling::of(dimension);
  double most_cells = 0;
  for (int d = 0; d < dimension; ++d)
    most_cells = std::max<double>(most_cells, chart.axis(d).cells());
  GridLines lines;
  Matrix sides = identity_matrix;
  for (int k = 0; k < dimension; ++k) {
    const double cells = std::min(frame.cells_along(k, 1, chart), most_cells);
    lines.push_back(
        midpoints(-1, 1, std::max<double>(sampling.points_a_cell * cells, sampling.fewest_points)));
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

/// The linear weights of points on the centres along one direction.
class Sharing {
 public:
  Sharing(const Chart& chart, int d)
      : axis_(chart.axis(d)), in_theta_(chart.rectangular_in_theta() && !axis_.periodic()) {
    for (int cell = 0; cell < axis_.cells() + (axis_.periodic() ? 1 : 0); ++cell)
      centres_.push_back(in_theta_ ? chart.theta_along(d, axis_.centre(cell)) : axis_.centre(cell));
  }

  /// The centres are taken in θ where that is possible, since the moments are.
  bool in_theta() const { return in_theta_; }

  /// The lower of the two cells, and the upper one's share. The last cell of a periodic axis
  /// shares with the first.
  std::pair<int, double> operator()(double x) const {
    x = among_centres(x);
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
        const double moved = mean + factor * (xs[k] - mean);
        const double shift = moved - among_centres(moved);
        const auto [cell, share] = (*this)(moved);
        const auto square = [&](double x) { return (x - mean) * (x - mean); };
        sum += weights[k] * (std::lerp(square(centres_[cell] + shift),
                                       square(centres_[cell + 1] + shift), share) -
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
  double among_centres(double x) const {
    return axis_.periodic() ? wrapped(x, centres_.front(), centres_.back()) : x;
  }

  const Axis& axis_;
  bool in_theta_;
  std::vector<double> centres_;
};

void deposit(const WeightedPoints& points, const Mesh& mesh, CellArray& masses) {
  const Chart& chart = mesh.chart();
  const int dimension = mesh.dimension();
  std::vector<Sharing> sharing;
  sharing.reserve(dimension);
  for (int d = 0; d < dimension; ++d) sharing.emplace_back(chart, d);
  std::vector<std::vector<double>> places(dimension);
  std::vector<double> weights;
  for (std::size_t k = 0; k < points.weights.size(); ++k) {
    const Point theta = points.thetas[k];
    if (points.weights[k] == 0 || !lies_on(chart, theta)) continue;
    Point point = theta;
    if (chart.mirror()) chart.potential().gradient(theta, point);
    for (int d = 0; d < dimension; ++d)
      places[d].push_back(sharing[d].in_theta() ? theta[d] : point[d]);
    weights.push_back(points.weights[k]);
  }
  for (int d = 0; d < dimension; ++d) sharing[d].match_variance(places[d], weights);
  for (std::size_t k = 0; k < weights.size(); ++k) {
    Block nearest = Block::cube(dimension, 2);
    Point shares = Point::filled(dimension);
    for (int d = 0; d < dimension; ++d)
      std::tie(nearest.first[d], shares[d]) = sharing[d](places[d][k]);
    for_each(nearest, [&](Index cell) {
      double weight = weights[k];
      for (int d = 0; d < dimension; ++d) {
        weight *= cell[d] > nearest.first[d] ? shares[d] : 1 - shares[d];
        cell[d] = chart.axis(d).home_cell(cell[d]);
      }
      if (mesh.block().contains(cell)) masses[cell - mesh.block().first] += weight;
    });
  }
}

/// The boxes in which a formula is above `threshold` times its largest value, on a grid of the box:
/// the products of the stretches along each direction in which it is.
std::vector<Region> patches(const InitialDensity& initial, const Region& box, int count,
                            double threshold) {
  const int dimension = static_cast<int>(box.lower.size());
  GridLines lines(dimension);
  for (int d = 0; d < dimension; ++d) lines[d] = midpoints(box.lower[d], box.upper[d], count);
  std::vector largest(dimension, std::vector<double>(count));
  std::vector<double> values(count);
  GridLines row_lines = lines;
  for_each_row(Block::of(lines), [&](const Index& row) {
    for (int d = 1; d < dimension; ++d) row_lines[d] = {lines[d][row[d]]};
    initial.evaluate(tensor_points(row_lines), values);
    for (int i = 0; i < count; ++i) largest[0][i] = std::max(largest[0][i], values[i]);
    for (int d = 1; d < dimension; ++d)
      largest[d][row[d]] = std::max(largest[d][row[d]], std::ranges::max(values));
  });
  std::vector<std::vector<std::array<double, 2>>> stretches(dimension);
  Block choices = Block::cube(dimension, 1);
  const double least = threshold * std::ranges::max(largest[0]);
  for (int d = 0; d < dimension; ++d) {
    const auto edge = [&](int k) {
      return std::lerp(box.lower[d], box.upper[d], std::clamp(1.0 * k / count, 0.0, 1.0));
    };
    for (int k = 0; k < count; ++k) {
      if (!(largest[d][k] > least)) continue;
      if (stretches[d].empty() || stretches[d].back()[1] < edge(k - 1))
        stretches[d].push_back({edge(k - 1), 0});
      stretches[d].back()[1] = edge(k + 2);
    }
    choices.count[d] = static_cast<int>(stretches[d].size());
  }
  std::vector<Region> found;
  for_each(choices, [&](const Index& choice) {
    Region& patch = found.emplace_back();
    for (int d = 0; d < dimension; ++d) {
      patch.lower.push_back(stretches[d][choice[d]][0]);
      patch.upper.push_back(stretches[d][choice[d]][1]);
    }
  });
  return found;
}

/// A box in θ around the mesh.
Region theta_box(const Chart& chart) {
  GridLines lines(chart.dimension());
  for (int d = 0; d < chart.dimension(); ++d) {
    for (int k = 0; k <= 16; ++k)
      lines[d].push_back(std::lerp(chart.axis(d).lower(), chart.axis(d).upper(), k / 16.0));
  }
  Points points = tensor_points(lines);
  if (chart.mirror())
    chart.potential().inverse_gradient_many(points.size(), Points(points).coordinates,
                                            points.coordinates);
  Region box;
  for (int d = 0; d < chart.dimension(); ++d) {
    const auto [lower, upper] = std::ranges::minmax(std::span(points.axis(d), points.size()));
    box.lower.push_back(lower);
    box.upper.push_back(upper);
  }
  return box;
}

bool overlap(const Region& a, const Region& b) {
  for (std::size_t d = 0; d < a.lower.size(); ++d) {
    if (a.upper[d] < b.lower[d] || b.upper[d] < a.lower[d]) return false;
  }
  return true;
}

}  // namespace

WithoutNarrowPeaks::WithoutNarrowPeaks(const InitialDensity& start, const Chart& chart)
    : start_(start) {
  const Region whole = theta_box(chart);
  for (const Peak& peak : peaks_of(*formula_of(start), whole)) {
    const Frame core = frame_of(peak.within(0.5));
    std::vector<double> cells(chart.dimension());
    for (int d = 0; d < chart.dimension(); ++d) cells[d] = core.cells_along(d, 1, chart);
    const auto thinnest = std::ranges::min_element(cells);
    if (!(*thinnest < narrow_deviation) || !lies_on(chart, Point(peak.at))) continue;
    Region box = peak.within(Peak::reach);
    const auto meets = [&](const Patch& patch) { return overlap(patch.box, box); };
    for (auto other = std::ranges::find_if(patches_, meets); other != patches_.end();
         other = std::ranges::find_if(patches_, meets)) {
      for (int d = 0; d < chart.dimension(); ++d) {
        box.lower[d] = std::min(box.lower[d], other->box.lower[d]);
        box.upper[d] = std::max(box.upper[d], other->box.upper[d]);
      }
      patches_.erase(other);
    }
    for (int d = 0; d < chart.dimension(); ++d) {
      box.lower[d] = std::max(box.lower[d], whole.lower[d]);
      box.upper[d] = std::min(box.upper[d], whole.upper[d]);
    }
    patches_.push_back({std::move(box), static_cast<int>(thinnest - cells.begin())});
  }
}

/// Within a patch, the surroundings are the straight line between two of its faces.
void WithoutNarrowPeaks::evaluate(const Points& thetas, std::span<double> densities) const {
  start_.evaluate(thetas, densities);
  const Formula& formula = *formula_of(start_);
  std::vector<double> theta(thetas.dimension());
  for (const auto& [box, across] : patches_) {
    for (std::size_t k = 0; k < thetas.size(); ++k) {
      thetas.load(k, theta);
      bool inside = true;
      for (std::size_t d = 0; d < theta.size(); ++d)
        inside = inside && box.lower[d] <= theta[d] && theta[d] <= box.upper[d];
      if (!inside) continue;
      const double x = std::exchange(theta[across], box.lower[across]);
      const double below = formula(theta);
      theta[across] = box.upper[across];
      const double fraction = (x - box.lower[across]) / (box.upper[across] - box.lower[across]);
      const double line = std::lerp(below, formula(theta), fraction);
      if (line >= 0) densities[k] = std::min(densities[k], line);
    }
  }
}

void WithoutNarrowPeaks::deposit_peaks(const Mesh& mesh, CellArray& masses) const {
  for (const Patch& patch : patches_) {
    const Frame frame = frame_of(patch.box);
    WeightedPoints points = sampled(start_, frame, mesh.chart());
    const std::vector<double> rest = sampled(*this, frame, mesh.chart()).weights;
    for (std::size_t k = 0; k < rest.size(); ++k) points.weights[k] -= rest[k];
    deposit(points, mesh, masses);
  }
}

bool lies_on(const Chart& chart, Point theta) {
  if (chart.mirror() && !chart.potential().contains(theta)) return false;
  Point point = theta;
  if (chart.mirror()) chart.potential().gradient(theta, point);
  for (int d = 0; d < chart.dimension(); ++d) {
    if (chart.axis(d).periodic()) point[d] = chart.axis(d).lower();
  }
  return chart.contains(point);
}

bool is_narrow(const InitialDensity& initial, const Chart& chart) {
  if (const std::optional<Gaussian> gaussian = initial.gaussian())
    return frame_of(*gaussian, chart).cells_along(chart.dimension() - 1, 0.5 / deviations, chart) <
           narrow_deviation;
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
      gaussian ? frame_of(*gaussian, mesh.chart()) : frame_of(initial.support(0).value());
  CellArray masses = mesh.make_array();
  deposit(sampled(initial, frame, mesh.chart()), mesh, masses);
  return masses;
}

bool may_hide_spikes(const Mesh& mesh, const CellArray& masses) {
  if (!mesh.chart().rectangular_in_theta()) return false;
  for (int d = 0; d < mesh.dimension(); ++d) {
    std::vector<double> marginal(mesh.partition().cells()[d]);
    for_each(mesh.cells(),
             [&](const Index& cell) { marginal[mesh.block().first[d] + cell[d]] += masses[cell]; });
    mesh.ranks().sum(marginal);
    if (marginal.size() >= 8 &&
        std::ranges::max(marginal) >= 0.3 * std::accumulate(marginal.begin(), marginal.end(), 0.0))
      return true;
  }
  return false;
}

std::optional<CellArray> deposited_spikes(const InitialDensity& initial, const Mesh& mesh) {
  const Chart& chart = mesh.chart();
  const Region box = theta_box(chart);
  const Sampling sampling = Sampling::of(mesh.dimension());
  // The first grid may only graze a spike, so there any value counts.
  std::vector<Region> found = patches(initial, box, sampling.first_search, 0);
  constexpr std::size_t most_patches = 256;
  for (int zoom = 0; zoom < 2 && found.size() <= most_patches; ++zoom) {
    std::vector<Region> closer;
    for (const Region& patch : found) {
      for (Region& part : patches(initial, patch, sampling.closer_search, 1e-14))
        closer.push_back(std::move(part));
    }
    found = std::move(closer);
  }
  if (found.empty() || found.size() > most_patches) return std::nullopt;
  CellArray masses = mesh.make_array();
  for (const Region& patch : found) deposit(sampled(initial, frame_of(patch), chart), mesh, masses);
  return masses;
}

}  // namespace mirrorflow
