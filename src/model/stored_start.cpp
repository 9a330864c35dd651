#include "model/stored_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "core/failure.hpp"
#include "core/small_matrix.hpp"
#include "model/region.hpp"

namespace mirrorflow {
namespace {

/// The interval between increasing edges that holds x, and how far into it x lies, from 0 to 1.
std::pair<std::size_t, double> locate(std::span<const double> edges, double x) {
  const std::size_t k = std::upper_bound(edges.begin() + 1, edges.end() - 1, x) - edges.begin() - 1;
  const double width = edges[k + 1] - edges[k];
  return {k, width > 0 ? std::clamp((x - edges[k]) / width, 0.0, 1.0) : 0.5};
}

/// The part of an earlier cell, from one fraction of its side to another, that a new one covers.
struct Overlap {
  std::size_t cell;
  double from;
  double to;

  double share(double tilt) const { return (to - from) * (1 + tilt * (from + to - 1)); }
};

std::vector<std::vector<Overlap>> overlaps(const std::vector<double>& earlier,
                                           const std::vector<double>& edges) {
  std::vector<std::vector<Overlap>> all(edges.size() - 1);
  for (std::size_t k = 0; k < all.size(); ++k) {
    const auto [first, from] = locate(earlier, edges[k]);
    const auto [last, to] = locate(earlier, edges[k + 1]);
    for (std::size_t cell = first; cell <= last; ++cell) {
      const Overlap part{cell, cell == first ? from : 0, cell == last ? to : 1};
      if (part.to > part.from) all[k].push_back(part);
    }
  }
  return all;
}

/// The u below which the density 1 + tilt (2u − 1) has this mass.
double tilted_quantile(double tilt, double mass) {
  const double sum = 1 - tilt + std::sqrt((1 - tilt) * (1 - tilt) + 4 * tilt * mass);
  return sum > 0 ? 2 * mass / sum : 0;
}

}  // namespace

StoredDensity::StoredDensity(MeshMasses cells, std::shared_ptr<const Potential> potential)
    : cells_(std::move(cells)),
      potential_(std::move(potential)),
      all_(Block::of(cells_.edges).grown(dimension(), 0, -1)),
      marginals_(dimension()) {
  for (int d = 0; d < dimension(); ++d) {
    marginals_[d].resize(cells_.edges[d].size());
    for_each(all_,
             [&](const Index& cell) { marginals_[d][cell[d] + 1] += std::max(mass(cell), 0.0); });
  }
  for (auto& sums : marginals_) std::partial_sum(sums.begin(), sums.end(), sums.begin());
}

/// The central slope over the density, for half the cell's width, kept within ±1.
double StoredDensity::tilt(const Index& cell, int d) const {
  if (!(mass(cell) > 0)) return 0;
  Index below = cell;
  Index above = cell;
  below[d] -= below[d] > 0 ? 1 : 0;
  above[d] += above[d] + 1 < all_.count[d] ? 1 : 0;
  const auto density = [&](const Index& at) { return mass(at) / width(d, at[d]); };
  const auto centre = [&](const Index& at) { return cells_.edges[d][at[d]] + width(d, at[d]) / 2; };
  const double rise =
      (density(above) - density(below)) / (centre(above) - centre(below)) * width(d, cell[d]) / 2;
  return std::clamp(rise / density(cell), -1.0, 1.0);
}

Point StoredDensity::coordinates_of(const Point& theta) const {
  if (!cells_.mirror) return theta;
  Point omega = Point::filled(dimension(), NAN);
  if (potential_->contains(theta)) potential_->gradient(theta, omega);
  return omega;
}

Point StoredDensity::theta_of(const Point& point) const {
  Point theta = point;
  if (cells_.mirror) potential_->inverse_gradient(point, theta);
  return theta;
}

void StoredDensity::evaluate(const Points& thetas, std::span<double> densities) const {
  for (std::size_t k = 0; k < thetas.size(); ++k) {
    const Point point = coordinates_of(thetas[k]);
    densities[k] = 0;
    Index cell{};
    Point fractions = point;
    bool inside = true;
    for (int d = 0; d < dimension(); ++d) {
      inside = inside && point[d] >= cells_.edges[d].front() && point[d] <= cells_.edges[d].back();
      std::tie(cell[d], fractions[d]) = locate(cells_.edges[d], point[d]);
    }
    if (!inside) continue;
    double density = std::max(mass(cell), 0.0);
    for (int d = 0; d < dimension(); ++d)
      density *= (1 + tilt(cell, d) * (2 * fractions[d] - 1)) / width(d, cell[d]);
    if (cells_.mirror) {
      std::array<double, 9> hessian{};
      potential_->hessian(thetas[k], std::span(hessian).first(dimension() * dimension()));
      density *= determinant(matrix_of(hessian.data(), dimension()));
    }
    if (std::isfinite(density)) densities[k] = std::max(density, 0.0);
  }
}

std::vector<double> StoredDensity::masses_between(const GridLines& edges) const {
  std::vector<std::vector<std::vector<Overlap>>> parts(dimension());
  for (int d = 0; d < dimension(); ++d) parts[d] = overlaps(cells_.edges[d], edges[d]);
  std::vector<double> masses;
  for_each(Block::of(edges).grown(dimension(), 0, -1), [&](const Index& box) {
    Block choices = Block::cube(dimension(), 1);
    for (int d = 0; d < dimension(); ++d)
      choices.count[d] = static_cast<int>(parts[d][box[d]].size());
    double& sum = masses.emplace_back(0);
    for_each(choices, [&](const Index& choice) {
      const auto part = [&](int d) { return parts[d][box[d]][choice[d]]; };
      Index cell{};
      for (int d = 0; d < dimension(); ++d) cell[d] = static_cast<int>(part(d).cell);
      double share = mass(cell);
      for (int d = 0; d < dimension(); ++d) share *= part(d).share(tilt(cell, d));
      sum += share;
    });
  });
  return masses;
}

std::optional<Region> StoredDensity::support(double tail) const {
  Region own;
  for (int d = 0; d < dimension(); ++d) {
    const std::vector<double>& sums = marginals_[d];
    const double left_out = tail / (2 * dimension());
    own.lower.push_back(cells_.edges[d][tail > 0 ? locate(sums, left_out).first : 0]);
    own.upper.push_back(
        cells_.edges[d][tail > 0 ? locate(sums, sums.back() - left_out).first + 1 : all_.count[d]]);
  }
  if (!cells_.mirror) return own;
  constexpr int steps = 32;
  Region box = empty_region(dimension());
  for_each(Block::cube(dimension(), steps + 1), [&](const Index& step) {
    Point point(own.lower);
    for (int d = 0; d < dimension(); ++d)
      point[d] = std::lerp(own.lower[d], own.upper[d], 1.0 * step[d] / steps);
    widen(box, theta_of(point));
  });
  return box;
}

/// The mass below each edge along direction d, summed over the earlier directions. There is a list
/// for each place along the later ones.
std::vector<double> StoredDensity::running_sums(int d) const {
  const std::size_t together =
      Block{{}, {d > 0 ? all_.count[0] : 1, d > 1 ? all_.count[1] : 1, 1}}.size();
  std::vector<double> sums;
  for (std::size_t k = 0; k < cells_.masses.size(); ++k) {
    if (k % (together * all_.count[d]) == 0) sums.push_back(0);
    if (k % together == 0) sums.push_back(sums.back());
    sums.back() += std::max(cells_.masses[k], 0.0);
  }
  return sums;
}

/// By quantiles: along the last direction, then along each earlier one within that choice, and with
/// what is left of each, within the cell.
bool StoredDensity::draw(Uniforms uniforms, Vector theta) const {
  for (int d = static_cast<int>(conditionals_.size()); d < dimension(); ++d)
    conditionals_.push_back(running_sums(d));
  Index cell{};
  Point point = Point::filled(dimension());
  for (int d = dimension() - 1, list = 0; d >= 0; --d) {
    const std::size_t length = cells_.edges[d].size();
    const auto sums = std::span(conditionals_[d]).subspan(list * length, length);
    std::tie(cell[d], point[d]) = locate(sums, uniforms[dimension() - 1 - d] * sums.back());
    list = list * all_.count[d] + cell[d];
  }
  for (int d = 0; d < dimension(); ++d)
    point[d] =
        cells_.edges[d][cell[d]] + width(d, cell[d]) * tilted_quantile(tilt(cell, d), point[d]);
  std::ranges::copy(theta_of(point), theta.begin());
  return true;
}

StoredPoints::StoredPoints(WeightedSets points)
    : points_(std::move(points)), chooser_(points_.weights) {}

void StoredPoints::evaluate(const Points& /*thetas*/, std::span<double> /*densities*/) const {
  throw Refusal(
      Code::unsupported,
      "`initial.folder` holds points, which give no density between them.\nUse scheme.method = "
      "\"characteristics\" or `mirrorflow train`, or start from a run on the mesh");
}

std::optional<Region> StoredPoints::support(double /*tail*/) const {
  std::vector<double> theta(points_.thetas.dimension());
  Region box = empty_region(theta.size());
  for (std::size_t k = 0; k < points_.size(); ++k) {
    points_.thetas.load(k, theta);
    widen(box, theta);
  }
  return box;
}

bool StoredPoints::draw(Uniforms uniforms, Vector theta) const {
  points_.thetas.load(chooser_(uniforms[0]), theta);
  return true;
}

std::optional<std::vector<double>> StoredPoints::point() const {
  return points_.size() == 1 ? std::optional(points_.thetas.coordinates) : std::nullopt;
}

}  // namespace mirrorflow
