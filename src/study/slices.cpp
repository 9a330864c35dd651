#include "study/slices.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/dense.hpp"
#include "core/sobol.hpp"

namespace mirrorflow {
namespace {

constexpr std::size_t nodes = 1 << 14;

/// Unit vectors: evenly spaced in the plane, and beyond it a fixed quasi-random sample.
std::vector<std::vector<double>> directions_in(int dimension) {
  if (dimension == 1) return {{1.0}};
  constexpr int count = 32;
  std::vector directions(count, std::vector<double>(dimension));
  ScrambledSobol sequence(dimension, 0, 0);
  for (int s = 0; s < count; ++s) {
    std::vector<double>& direction = directions[s];
    if (dimension == 2) {
      // No direction is along an axis, where whole rows of a mesh would fall on one point.
      const double angle = std::numbers::pi * (s + 0.5) / count;
      direction = {std::cos(angle), std::sin(angle)};
      continue;
    }
    sequence.next(direction);
    for (double& entry : direction) entry = normal_quantile(entry);
    const double length =
        std::sqrt(std::inner_product(direction.begin(), direction.end(), direction.begin(), 0.0));
    for (double& entry : direction) entry /= length;
  }
  return directions;
}

std::vector<double> projected(const Points& points, const std::vector<double>& direction) {
  const int count = static_cast<int>(points.size());
  std::vector<double> places(count);
  add_transposed_product(points.dimension(), count, {points.coordinates.data(), count},
                         direction.data(), places.data());
  return places;
}

}  // namespace

Slices::Slices(const Points& points, std::span<const double> masses, const Communicator& ranks) {
  for (const std::vector<double>& direction : directions_in(points.dimension())) {
    const std::vector<double> places = projected(points, direction);
    // The empty corners of a mirror mesh may lie very far out in θ.
    std::array<double, 2> reach{-HUGE_VAL, -HUGE_VAL};
    for (std::size_t k = 0; k < places.size(); ++k) {
      if (masses[k] > 1e-13)
        reach = {std::max(reach[0], -places[k]), std::max(reach[1], places[k])};
    }
    ranks.max(reach);
    const double width = reach[0] + reach[1];
    Slice slice{direction, -reach[0], (width > 0 ? width : 1) / (nodes - 1), {}};
    slice.masses = deposit(slice, points, masses, ranks);
    slices_.push_back(std::move(slice));
  }
}

/// Shares each mass between its two nodes. One beyond them goes to the end, and the cost of
/// carrying it there is added up in one more entry.
std::vector<double> Slices::deposit(const Slice& slice, const Points& points,
                                    std::span<const double> masses, const Communicator& ranks) {
  std::vector<double> sums(nodes + 1);
  const std::vector<double> places = projected(points, slice.direction);
  for (std::size_t k = 0; k < places.size(); ++k) {
    const double place = (places[k] - slice.lower) / slice.spacing;
    const double inside = std::clamp(place, 0.0, nodes - 1.0);
    const std::size_t node = std::min(static_cast<std::size_t>(inside), nodes - 2);
    sums[node] += masses[k] * (node + 1 - inside);
    sums[node + 1] += masses[k] * (inside - node);
    sums[nodes] += masses[k] * std::abs(place - inside);
  }
  ranks.sum(sums);
  return sums;
}

double Slices::distance(const Points& points, std::span<const double> masses,
                        const Communicator& ranks) const {
  double total = 0;
  for (const Slice& slice : slices_) {
    const std::vector<double> other = deposit(slice, points, masses, ranks);
    double cost = other[nodes];
    double surplus = 0;
    for (std::size_t node = 0; node + 1 < nodes; ++node) {
      surplus += other[node] - slice.masses[node];
      cost += std::abs(surplus);
    }
    total += cost * slice.spacing;
  }
  return total / static_cast<double>(slices_.size());
}

}  // namespace mirrorflow
