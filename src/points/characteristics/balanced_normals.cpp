#include "points/characteristics/balanced_normals.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/array_passes.hpp"
#include "core/array_sums.hpp"
#include "points/characteristics/noise_passes.hpp"

namespace mirrorflow {
namespace {

using enum passes::SlabSum;
constexpr std::size_t sums = slab_sums;

/// Half the slabs lie within so many standard deviations of the mean. They widen outward.
constexpr double middle = 2.5;
/// With fewer points in a slab, fixing their variance would make the noise far from normal.
constexpr double enough_points = 7.5;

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

void find_slabs(const Points& places, const Balance& balance, passes::Slabs slabs) {
  std::vector<double> centres = weighted_powers(balance.masses, places);
  balance.ranks.sum(centres);
  for (std::size_t j = 0; j < centres.size(); j += 2) {
    const double square = centres[j] * centres[j];
    centres[j + 1] =
        1 / (middle * std::sqrt(std::max({centres[j + 1] - square, 1e-10 * square, 1e-300})));
  }
  for_all<passes::find_slab>(axes_of(places), DeviceArray(centres, places.device()), places, slabs);
}

std::vector<double> totals_of(passes::Slabs slabs, const Points& normals, const Balance& balance) {
  const std::size_t count = normals.size();
  const std::size_t all_slabs = slabs.count * normals.dimension();
  const double* masses = balance.masses.data();
  DeviceArray totals(sums * all_slabs, normals.device());
  if (normals.device() == Device::cuda) {
    const std::size_t batch = std::max<std::size_t>(count / 64, 512);
    const auto batches = static_cast<int>(count / batch + 1);
    Points parts(DeviceArray::blank(batches * totals.size(), Device::cuda), batches);
    for_all_on_card<passes::collect_slab>({Device::cuda, all_slabs, batches}, slabs, count, batch,
                                          masses, normals, parts);
    for_all_on_card<passes::add_axes>(axes_in_turn(parts), parts, totals);
  }
  for (int d = 0; d < normals.dimension() && normals.device() == Device::cpu; ++d) {
    const std::uint8_t* slab = slabs.indices + d * count;
    const double* z = normals.axis(d);
    double* own = &totals[sums * slabs.count * d];
    for (std::size_t k = 0; k < count; ++k)
      passes::add_to_slab(masses[k], z[k], own + sums * slab[k]);
  }
  std::vector<double> found = totals;
  balance.ranks.sum(found);
  return found;
}

}  // namespace

void Balance::add(const Points& places, const Points& normals, std::span<const double> deviations,
                  Points& moved) const {
  const Device device = places.device();
  DeviceArray bytes = DeviceArray::blank(places.coordinates.size() / sizeof(double) + 1, device);
  // An odd number keeps a cloud that is one point off the slabs' edges.
  const passes::Slabs slabs{reinterpret_cast<std::uint8_t*>(bytes.data()),
                            std::min(static_cast<int>(1.4 * std::sqrt(total)), 255) | 1};
  find_slabs(places, *this, slabs);
  std::vector<double> totals = totals_of(slabs, normals, *this);
  double squared_masses = 0;
  for (int slab = 0; slab < slabs.count; ++slab)
    squared_masses += totals[sums * slab + of_mass_squared];
  // Each slab gets the totals of the one that it has become part of.
  std::vector<std::size_t> joined;
  for (std::size_t first = 0; sums * first < totals.size(); first += slabs.count) {
    for (const std::size_t slab :
         join_sparse(std::span(totals).subspan(sums * first, sums * slabs.count)))
      joined.push_back(first + slab);
  }
  for (std::size_t e = 0; e < totals.size(); ++e)
    totals[e] = totals[sums * joined[e / sums] + e % sums];

  // With equal masses a slab's points share one projection, whose squares follow from the totals.
  const bool equal = std::abs(squared_masses * static_cast<double>(total) - 1) < 1e-9;
  std::vector<double> squares(joined.size());
  Points projected;
  if (!equal) {
    projected = normals.blank();
    for_all<passes::project>(axes_of(normals), slabs, DeviceArray(totals, device), masses, normals,
                             projected);
    const std::vector<double> found = totals_of(slabs, projected, *this);
    for (std::size_t slab = 0; slab < joined.size(); ++slab)
      squares[joined[slab]] += found[sums * slab + of_normal_squared];
  }
  std::vector<double> table;
  for (std::size_t slab = 0; slab < joined.size(); ++slab) {
    const double* own = &totals[sums * slab];
    auto [shift, stretch] =
        equal ? passes::projection(1.0 / total, own) : passes::Standardising{0, 1};
    const double square =
        equal ? own[of_normal_squared] - shift * (2 * own[of_normal] - shift * own[of_mass])
              : squares[joined[slab]];
    if (has_enough(own) && square > 0) stretch = std::sqrt(own[of_mass] / square);
    table.insert(table.end(), {shift, stretch * deviations[slab / slabs.count]});
  }
  for_all<passes::add_standardised>(axes_of(normals), slabs, DeviceArray(table, device),
                                    equal ? normals : projected, moved);
}

Points Balance::operator()(const Points& places, const Points& normals) const {
  Points balanced(normals.size(), normals.dimension(), normals.device());
  add(places, normals, std::vector(normals.dimension(), 1.0), balanced);
  return balanced;
}

}  // namespace mirrorflow
