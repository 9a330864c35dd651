#include "points/characteristics/balanced_normals.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "backend/array_sums.hpp"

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
    const WeightedSums found = weighted_sums(masses, places.axis(d), places.axis(d));
    moments.insert(moments.end(), {found.first, found.second});
  }
  ranks.sum(moments);
  std::vector<std::uint8_t> found(places.coordinates.size());
  for (int d = 0; d < places.dimension(); ++d) {
    const double mean = moments[2 * d];
    const double reach =
        middle *
        std::sqrt(std::max({moments[2 * d + 1] - mean * mean, 1e-10 * mean * mean, 1e-300}));
    const double* x = places.axis(d);
    std::uint8_t* slab = found.data() + d * count;
    const auto last = static_cast<float>(slabs - 1);
    const auto middle_slab = static_cast<float>(slabs) / 2;
    const double inverse = 1 / reach;
    for (std::size_t k = 0; k < count; ++k) {
      const auto offset = static_cast<float>((x[k] - mean) * inverse);
      const float place = middle_slab * (1 + offset / (1 + std::abs(offset)));
      // A NaN goes to the last slab.
      slab[k] = static_cast<std::uint8_t>(static_cast<int>(place < last ? place : last));
    }
  }
  return found;
}

/// An orthogonal projection of a slab's normals, for a point of one mass. It is kept for the next
/// point, which mostly has the same.
struct Projection {
  double mass = NAN;
  double shift = 0;
  double stretch = 1;

  void set_mass(double other, const double* totals) {
    const double share = other / totals[of_mass_squared];
    const double left = 1 - other * share;  // of this point's variance
    *this = left > 0.1 ? Projection{other, share * totals[of_normal], 1 / std::sqrt(left)}
                       : Projection{other};
  }
};

}  // namespace

void balance_normals(const Points& places, std::span<const double> masses, std::size_t total,
                     const Communicator& ranks, Points& normals) {
  // An odd number keeps a cloud that is one point off the slabs' edges.
  const int slabs = std::min(static_cast<int>(1.4 * std::sqrt(total)), 255) | 1;
  const std::vector<std::uint8_t> slab_of = slabs_of(places, masses, slabs, ranks);
  const auto for_each = [&](const auto& visit) {
    const std::size_t count = masses.size();
    for (int d = 0; d < places.dimension(); ++d) {
      const std::uint8_t* slab = slab_of.data() + d * count;
      double* z = normals.axis(d);
      for (std::size_t k = 0, first = d * slabs; k < count; ++k)
        visit(first + slab[k], masses[k], z[k]);
    }
  };

  std::vector<double> totals(sums * places.dimension() * slabs);
  for_each([all = totals.data()](std::size_t slab, double mass, double z) {
    all[sums * slab + of_mass] += mass;
    all[sums * slab + of_mass_squared] += mass * mass;
    all[sums * slab + of_normal] += mass * z;
  });
  ranks.sum(totals);
  std::vector<std::size_t> joined;
  for (int d = 0; d < places.dimension(); ++d) {
    for (const std::size_t slab :
         join_sparse(std::span(totals).subspan(sums * slabs * d, sums * slabs)))
      joined.push_back(d * slabs + slab);
  }
  std::vector<Projection> projections(joined.size());
  std::vector<double> squares(joined.size());
  for_each([&](std::size_t slab, double mass, double& z) {
    Projection& projection = projections[slab];
    if (projection.mass != mass) projection.set_mass(mass, &totals[sums * joined[slab]]);
    z = (z - projection.shift) * projection.stretch;
    squares[slab] += mass * z * z;
  });
  ranks.sum(squares);
  for (std::size_t slab = 0; slab < joined.size(); ++slab)
    squares[joined[slab]] += joined[slab] != slab ? squares[slab] : 0;
  std::vector<double> factors;
  for (const std::size_t slab : joined) {
    const bool scaled = has_enough(&totals[sums * slab]) && squares[slab] > 0;
    factors.push_back(scaled ? std::sqrt(totals[sums * slab + of_mass] / squares[slab]) : 1);
  }
  for_each(
      [all = factors.data()](std::size_t slab, double /*mass*/, double& z) { z *= all[slab]; });
}

}  // namespace mirrorflow
