#include "model/stored_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mirrorflow/error.hpp"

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

void widen(Region& box, ConstVector point) {
  for (std::size_t d = 0; d < point.size(); ++d) {
    box.lower[d] = std::min(box.lower[d], point[d]);
    box.upper[d] = std::max(box.upper[d], point[d]);
  }
}

Region empty_region(std::size_t size) {
  return {std::vector(size, HUGE_VAL), std::vector(size, -HUGE_VAL)};
}

}  // namespace

StoredDensity::StoredDensity(MeshMasses cells, std::shared_ptr<const Potential> potential)
    : cells_(std::move(cells)),
      potential_(std::move(potential)),
      marginals_{std::vector<double>(count(0) + 1), std::vector<double>(count(1) + 1)} {
  for (std::size_t k = 0; k < cells_.masses.size(); ++k) {
    marginals_[0][k % count(0) + 1] += std::max(cells_.masses[k], 0.0);
    marginals_[1][k / count(0) + 1] += std::max(cells_.masses[k], 0.0);
  }
  for (auto& sums : marginals_) std::partial_sum(sums.begin(), sums.end(), sums.begin());
}

/// The central slope over the density, for half the cell's width, kept within ±1.
double StoredDensity::tilt(const Cell& cell, int d) const {
  if (!(mass(cell) > 0)) return 0;
  Cell below = cell;
  Cell above = cell;
  below[d] -= below[d] > 0 ? 1 : 0;
  above[d] += above[d] + 1 < count(d) ? 1 : 0;
  const auto density = [&](const Cell& at) { return mass(at) / width(d, at[d]); };
  const auto centre = [&](const Cell& at) { return cells_.edges[d][at[d]] + width(d, at[d]) / 2; };
  const double rise =
      (density(above) - density(below)) / (centre(above) - centre(below)) * width(d, cell[d]) / 2;
  return std::clamp(rise / density(cell), -1.0, 1.0);
}

Point StoredDensity::coordinates_of(const Point& theta) const {
  if (!cells_.mirror) return theta;
  Point omega{NAN, NAN};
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
    const auto inside = [&](int d) {
      return point[d] >= cells_.edges[d].front() && point[d] <= cells_.edges[d].back();
    };
    if (!inside(0) || !inside(1)) continue;
    const std::array places{locate(cells_.edges[0], point[0]), locate(cells_.edges[1], point[1])};
    const Cell cell{places[0].first, places[1].first};
    double density = std::max(mass(cell), 0.0);
    for (int d = 0; d < mesh_dimensions; ++d)
      density *= (1 + tilt(cell, d) * (2 * places[d].second - 1)) / width(d, cell[d]);
    if (cells_.mirror) {
      std::array<double, 4> hessian{};
      potential_->hessian(thetas[k], hessian);
      density *= hessian[0] * hessian[3] - hessian[1] * hessian[2];
    }
    if (std::isfinite(density)) densities[k] = std::max(density, 0.0);
  }
}

std::vector<double> StoredDensity::masses_between(const MeshEdges& edges) const {
  const auto columns = overlaps(cells_.edges[0], edges[0]);
  std::vector<double> masses;
  for (const std::vector<Overlap>& row : overlaps(cells_.edges[1], edges[1])) {
    for (const std::vector<Overlap>& column : columns) {
      double& sum = masses.emplace_back(0);
      for (const Overlap& up : row) {
        for (const Overlap& across : column) {
          const Cell cell{across.cell, up.cell};
          sum += mass(cell) * across.share(tilt(cell, 0)) * up.share(tilt(cell, 1));
        }
      }
    }
  }
  return masses;
}

std::optional<Region> StoredDensity::support(double tail) const {
  Region own;
  for (int d = 0; d < mesh_dimensions; ++d) {
    const std::vector<double>& sums = marginals_[d];
    const double left_out = tail / (2 * mesh_dimensions);
    own.lower.push_back(cells_.edges[d][tail > 0 ? locate(sums, left_out).first : 0]);
    own.upper.push_back(
        cells_.edges[d][tail > 0 ? locate(sums, sums.back() - left_out).first + 1 : count(d)]);
  }
  if (!cells_.mirror) return own;
  constexpr int steps = 32;
  Region box = empty_region(mesh_dimensions);
  for (int j = 0; j <= steps; ++j) {
    for (int i = 0; i <= steps; ++i) {
      widen(box, theta_of({std::lerp(own.lower[0], own.upper[0], 1.0 * i / steps),
                           std::lerp(own.lower[1], own.upper[1], 1.0 * j / steps)}));
    }
  }
  return box;
}

/// By quantiles: of the rows, then within the row, and with what is left of each, within the cell.
bool StoredDensity::draw(Uniforms uniforms, Vector theta) const {
  for (std::size_t k = along_rows_.empty() ? 0 : cells_.masses.size(); k < cells_.masses.size();
       ++k) {
    if (k % count(0) == 0) along_rows_.push_back(0);
    along_rows_.push_back(along_rows_.back() + std::max(cells_.masses[k], 0.0));
  }
  const auto up = locate(marginals_[1], uniforms[0] * marginals_[1].back());
  const auto row = std::span(along_rows_).subspan(up.first * (count(0) + 1), count(0) + 1);
  const std::array places{locate(row, uniforms[1] * row.back()), up};
  const Cell cell{places[0].first, places[1].first};
  Point point{};
  for (int d = 0; d < mesh_dimensions; ++d) {
    point[d] = cells_.edges[d][cell[d]] +
               width(d, cell[d]) * tilted_quantile(tilt(cell, d), places[d].second);
  }
  std::ranges::copy(theta_of(point), theta.begin());
  return true;
}

StoredPoints::StoredPoints(WeightedSets points)
    : points_(std::move(points)), chooser_(points_.weights) {}

void StoredPoints::evaluate(const Points& /*thetas*/, std::span<double> /*densities*/) const {
  throw InputError(
      "initial.folder holds points, which give no density between them. Use scheme.method = "
      "\"characteristics\" or `mirrorflow train`, or start from a run on the mesh");
}

std::optional<Region> StoredPoints::support(double /*tail*/) const {
  std::vector<double> theta(points_.thetas.dimension());
  Region box = empty_region(theta.size());
  for (std::size_t k = 0; k < size(); ++k) {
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
  return size() == 1 ? std::optional(points_.thetas.coordinates) : std::nullopt;
}

}  // namespace mirrorflow
