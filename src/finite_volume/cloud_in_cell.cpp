#include "finite_volume/cloud_in_cell.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "model/region.hpp"

namespace mirrorflow {
namespace {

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

}  // namespace

bool lies_on(const Chart& chart, const Point& theta) {
  std::optional<Point> point = chart.from_theta(theta);
  for (int d = 0; point && d < chart.dimension(); ++d) {
    if (chart.axis(d).periodic()) (*point)[d] = chart.axis(d).lower();
  }
  return point && chart.contains(*point);
}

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
    const Point point = chart.from_theta(theta).value();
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

}  // namespace mirrorflow
