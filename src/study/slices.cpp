#include "study/slices.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace mirrorflow {
namespace {

constexpr int directions = 32;
constexpr std::size_t nodes = 1 << 14;

double along(const Point& direction, const Point& point) {
  return direction[0] * point[0] + direction[1] * point[1];
}

}  // namespace

Slices::Slices(const Points& points, std::span<const double> masses, const Communicator& ranks) {
  for (int s = 0; s < directions; ++s) {
    // No direction is along an axis, where whole rows of a mesh would fall on one point.
    const double angle = std::numbers::pi * (s + 0.5) / directions;
    const Point direction{std::cos(angle), std::sin(angle)};
    // The empty corners of a mirror mesh may lie very far out in θ.
    std::array<double, 2> reach{-HUGE_VAL, -HUGE_VAL};
    for (std::size_t k = 0; k < points.size(); ++k) {
      if (!(masses[k] > 1e-13)) continue;
      reach[0] = std::max(reach[0], -along(direction, points[k]));
      reach[1] = std::max(reach[1], along(direction, points[k]));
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
  for (std::size_t k = 0; k < points.size(); ++k) {
    const double place = (along(slice.direction, points[k]) - slice.lower) / slice.spacing;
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
  return total / directions;
}

}  // namespace mirrorflow
