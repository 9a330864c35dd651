#include "points/characteristics/balanced_normals.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace mirrorflow {
namespace {

/// Half the slabs lie within so many standard deviations of the mean. They widen outward.
constexpr double middle = 2.5;
/// With fewer points in a slab, fixing their variance would make the noise far from normal.
constexpr double enough_points = 7.5;

/// Over the points of a slab.
enum Sum : std::size_t { of_mass, of_mass_squared, of_normal, sums };

bool has_enough(const double* totals) {
  return totals[of_mass] * totals[of_mass] > enough_points * totals[of_mass_squared];
}

/// Joins the slabs across one axis that have too few points to their neighbours, and adds up their
/// totals. Returns the slab that each has become part of.
std::vector<std::uint8_t> join_sparse(std::span<double> totals) {
  const std::size_t slabs = totals.size() / sums;
  std::vector<std::uint8_t> joined(slabs);
  const auto join = [&](std::size_t from, std::size_t into) {
    for (std::size_t j = 0; j < sums; ++j) totals[sums * into + j] += totals[sums * from + j];
  };
  std::size_t open = 0;
  for (std::size_t slab = 1; slab < slabs; ++slab) {
    if (has_enough(&totals[sums * open])) open = slab;
    if (open != slab) join(slab, open);
    joined[slab] = static_cast<std::uint8_t>(open);
  }
  if (open > 0 && !has_enough(&totals[sums * open])) {
    join(open, joined[open - 1]);
    std::ranges::fill(std::span(joined).subspan(open), joined[open - 1]);
  }
  return joined;
}

/// Of each coordinate of each point, among so many across its axis.
std::vector<std::uint8_t> slabs_of(const Points& places, std::span<const double> masses, int slabs,
                                   const Communicator& ranks) {
  const std::size_t count = masses.size();
  std::vector<double> moments;
  for (int d = 0; d < places.dimension(); ++d) {
    const double* x = places.axis(d);
    double first = 0;
    double second = 0;
    for (std::size_t k = 0; k < count; ++k) {
      first += masses[k] * x[k];
      second += masses[k] * x[k] * x[k];
    }
    moments.insert(moments.end(), {first, second});
  }
  ranks.sum(moments);
  std::vector<std::uint8_t> found(places.coordinates.size());
  for (int d = 0; d < places.dimension(); ++d) {
    const double mean = moments[2 * d];
    const double reach =
        middle *
        std::sqrt(std::max({moments[2 * d + 1] - mean * mean, 1e-10 * mean * mean, 1e-300}));
    const double* x = places.axis(d);
    for (std::size_t k = 0; k < count; ++k) {
      const double place = (x[k] - mean) / (reach + std::abs(x[k] - mean));
      // The order of the arguments turns a NaN into the last slab.
      found[d * count + k] =
          static_cast<std::uint8_t>(std::min(slabs - 1.0, slabs / 2.0 * (1 + place)));
    }
  }
  return found;
}

}  // namespace

void balance_normals(const Points& places, std::span<const double> masses, std::size_t total,
                     const Communicator& ranks, Points& normals) {
  // An odd number keeps a cloud that is one point off the slabs' edges.
  const int slabs = std::min(static_cast<int>(1.4 * std::sqrt(total)), 255) | 1;
  std::vector<std::uint8_t> slab_of = slabs_of(places, masses, slabs, ranks);
  const auto for_each = [&](const auto& visit) {
    for (int d = 0; d < places.dimension(); ++d) {
      for (std::size_t k = 0, e = d * masses.size(); k < masses.size(); ++k, ++e)
        visit(d * slabs + slab_of[e], masses[k], normals.coordinates[e]);
    }
  };

  std::vector<double> totals(sums * places.dimension() * slabs);
  for_each([&](int slab, double mass, double z) {
    totals[sums * slab + of_mass] += mass;
    totals[sums * slab + of_mass_squared] += mass * mass;
    totals[sums * slab + of_normal] += mass * z;
  });
  ranks.sum(totals);
  for (int d = 0; d < places.dimension(); ++d) {
    const auto joined = join_sparse(std::span(totals).subspan(sums * slabs * d, sums * slabs));
    for (std::uint8_t& slab : std::span(slab_of).subspan(d * masses.size(), masses.size()))
      slab = joined[slab];
  }
  std::vector<double> squares(totals.size() / sums);
  for_each([&](int slab, double mass, double& z) {
    // An orthogonal projection, which leaves the share `left` of this point's variance.
    const double share = mass / totals[sums * slab + of_mass_squared];
    const double left = 1 - mass * share;
    if (left > 0.1) z = (z - share * totals[sums * slab + of_normal]) / std::sqrt(left);
    squares[slab] += mass * z * z;
  });
  ranks.sum(squares);
  std::vector<double> factors(squares.size(), 1.0);
  for (std::size_t slab = 0; slab < factors.size(); ++slab) {
    if (has_enough(&totals[sums * slab]) && squares[slab] > 0)
      factors[slab] = std::sqrt(totals[sums * slab + of_mass] / squares[slab]);
  }
  for_each([&](int slab, double /*mass*/, double& z) { z *= factors[slab]; });
}

}  // namespace mirrorflow
