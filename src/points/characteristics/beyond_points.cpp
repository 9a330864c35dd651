#include "points/characteristics/beyond_points.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "formula/parser.hpp"
#include "formula/range.hpp"
#include "points/characteristics/measure.hpp"

namespace mirrorflow {
namespace {

/// A region that n points all miss has less than this over n of the mass, at 99.9 %.
constexpr double unseen = 7;

/// Whether the √n largest of the n parts |mass · (value − mean)| are most of those on one side.
bool few_points_carry(const std::vector<double>& parts, double count, const Communicator& ranks) {
  const double total = ranks.sum(std::reduce(parts.begin(), parts.end()));
  const auto above = [&](double least) {
    std::array<double, 2> found{};  // their number and their sum
    for (const double part : parts) {
      if (part > least) found = {found[0] + 1, found[1] + part};
    }
    ranks.sum(found);
    return found;
  };
  double least = total;
  for (double factor = 0x1p32; factor > 1.01; factor = std::sqrt(factor)) {
    if (above(least / factor)[0] <= std::sqrt(count)) least /= factor;
  }
  return above(least)[1] > 0.7 * total / 2;
}

}  // namespace

double error_beyond_points(const Formula& observed, const PointSets& sets,
                           const Communicator& ranks) {
  const Points thetas = pooled_points(sets, &PointSet::thetas);
  const std::vector<double> masses = pooled_masses(sets);
  const double count = ranks.sum(static_cast<double>(masses.size()));
  const auto range_of = [&](std::span<const double> values) {
    formula::Range range{HUGE_VAL, -HUGE_VAL};
    for (const double x : values) range = {std::min(range.lower, x), std::max(range.upper, x)};
    return formula::Range{-ranks.max(-range.lower), ranks.max(range.upper)};
  };
  std::vector<double> parts(masses.size());
  observed.evaluate(thetas, 0, parts);
  const formula::Range seen = range_of(parts);
  const double mean =
      ranks.sum(std::inner_product(parts.begin(), parts.end(), masses.begin(), 0.0));
  for (std::size_t k = 0; k < parts.size(); ++k) parts[k] = masses[k] * std::abs(parts[k] - mean);
  if (seen.lower != seen.upper && !few_points_carry(parts, count, ranks)) return 0;

  // The points' box is widened in steps. For a normal density, the mass outside the box that is
  // s times as wide falls about as n^(−s²). The points' extent is random, so half that rate is
  // taken.
  std::vector<formula::Range> box(thetas.dimension());
  for (int d = 0; d < thetas.dimension(); ++d) box[d] = range_of({thetas.axis(d), thetas.size()});
  const auto outside = [&](double s) {
    return unseen * std::pow(std::max(count, unseen), -(1 + s * s) / 2);
  };
  constexpr double widening = 1.05;
  double farthest = std::max(seen.upper - mean, mean - seen.lower);
  double bound = 0;
  for (double s = 1; outside(s) > 1e-100; s *= widening) {
    for (formula::Range& side : box) {
      const double room = (widening - 1) * (side.upper - side.lower) / 2;
      side = {side.lower - room, side.upper + room};
    }
    const formula::Range range = range_over(observed.tree().graph, observed.tree().root, box);
    for (const double gap : {range.upper - mean, mean - range.lower}) {
      if (std::isfinite(gap)) farthest = std::max(farthest, gap);
    }
    bound += farthest * (outside(s) - outside(s * widening));
  }
  return bound;
}

}  // namespace mirrorflow
