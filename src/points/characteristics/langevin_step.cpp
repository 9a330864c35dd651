#include "points/characteristics/langevin_step.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/array_sums.hpp"
#include "model/mirror_map.hpp"
#include "model/region.hpp"
#include "model/stored_start.hpp"
#include "points/characteristics/noise_passes.hpp"

namespace mirrorflow {
namespace {

using enum passes::DriftSum;

Points part_of(const Points& all, const PotentialPart& part) {
  return all.axes(part.first, part.size);
}

bool is_finite(const PointSet& set) {
  return all_finite(set.omegas.coordinates) && all_finite(set.thetas.coordinates) &&
         all_finite(set.velocities.coordinates);
}

/// A later run must not repeat the noise that made its start.
std::uint64_t stream_of(const Model& model) {
  const WeightedSets* stored = model.initial->stored_points();
  return stored != nullptr ? std::bit_cast<std::uint64_t>(stored->thetas.coordinates[0]) : 0;
}

}  // namespace

LangevinStep::LangevinStep(Dynamics& dynamics) : dynamics_(dynamics) {
  const Model& model = dynamics.problem().model();
  const Device device = dynamics.problem().device;
  int normals = model.parameters;
  for (const PotentialPart& part : parts_of(*model.potential, model.parameters)) {
    std::unique_ptr<PointNoise> noise = noise_for(*part.potential, part.size, device);
    const bool free = is_everything(part.size, [&](ConstVector x) {
      return noise->in_theta() ? part.potential->contains(x) : part.potential->contains_mirror(x);
    });
    parts_.push_back({part, std::move(noise), normals, !free});
    any_in_theta_ = any_in_theta_ || parts_.back().noise->in_theta();
    any_bounded_ = any_bounded_ || !free;
    normals += parts_.back().noise->further_normals();
  }
  const PointResolution& resolution = dynamics.resolution();
  const auto [first, last] = dynamics.ranks().share(resolution.set_size);
  for (int r = 0; r < resolution.sets; ++r) {
    paths_.emplace_back(dynamics.problem().scheme.seed, stream_of(model) + resolution.scrambling(r),
                        first, last - first, normals, device);
  }
}

const Points& LangevinStep::places_of(const PointSet& set, Points& room) const {
  if (!any_in_theta_) return set.omegas;
  room = set.omegas;
  for (const Part& part : parts_) {
    if (part.noise->in_theta()) room.put_axes(part.first, part_of(set.thetas, part));
  }
  return room;
}

const Points& LangevinStep::drift_of(const PointSet& set, double time, double step,
                                     Points& room) const {
  if (!any_in_theta_) return set.velocities;
  room = set.velocities;
  for (const Part& part : parts_) {
    if (!part.noise->in_theta()) continue;
    Points mine = part_of(room, part);
    part.noise->to_drift(part_of(set.thetas, part), part_of(set.omegas, part),
                         dynamics_.temperature(time), step, mine);
    room.put_axes(part.first, mine);
  }
  return room;
}

void LangevinStep::diffuse(Points& places, int index, const PointSet& set, const TimePiece& piece,
                           double time, double end) {
  const double variance =
      (end - time) / 3 *
      (dynamics_.temperature(time) + 4 * dynamics_.temperature((time + end) / 2) +
       dynamics_.temperature(end));
  if (variance == 0) return;
  const Points& normals = paths_[index].normals(piece);
  const Balance balance{set.masses, dynamics_.resolution().set_size, dynamics_.ranks()};
  if (parts_.size() == 1) return parts_[0].noise->diffuse(places, normals, variance, balance);
  for (const Part& part : parts_) {
    const int further = part.noise->further_normals();
    Points mine(places.size(), part.size + further, places.device());
    mine.put_axes(0, part_of(normals, part));
    if (further > 0) mine.put_axes(part.size, normals.axes(part.further_normal, further));
    Points some = part_of(places, part);
    part.noise->diffuse(some, mine, variance, balance);
    places.put_axes(part.first, some);
  }
}

void LangevinStep::move(const Points& from, double step, const Points& drift, const Points& inside,
                        Points& to) const {
  combine_arrays({{{1, from.coordinates.data()}, {step, drift.coordinates.data()}}},
                 to.coordinates);
  for (const Part& part : parts_) {
    if (part.bounded) reflect_into_domain(part, part.noise->in_theta(), inside, to);
  }
}

void LangevinStep::evaluate(double time, int index, PointSet& set) {
  for (const Part& part : parts_) {
    if (part.noise->in_theta())
      set.omegas.put_axes(part.first, omegas_at(*part.potential, part_of(set.omegas, part)));
  }
  dynamics_.evaluate(time, index, set, Detail::velocity);
}

/// Under a drift that relaxes at the rate λ, a step h makes the variance at rest too small by the
/// share (λh)²/4. For each axis, λ is taken from how the drift changes with the points' moves. The
/// first few thousand points of a set show that as well as all of them do.
Attempt LangevinStep::take(const PointSets& from, double time, double end, const TimePiece& piece,
                           double tolerance, PointSets& to) {
  const Communicator& ranks = dynamics_.ranks();
  const int size = dynamics_.problem().model().parameters;
  const double step = end - time;
  // On a cusp, the least drift after the noise would move θ far. So there the noise comes in two
  // halves, and the drift between them is that at the end of a half step.
  const bool noise_last = dynamics_.cusped();
  const double middle = time + step / 2;
  const TimePiece first_half{piece.start, piece.level + 1, 2 * piece.index};
  const TimePiece second_half{piece.start, piece.level + 1, 2 * piece.index + 1};
  std::vector<double> totals(drift_sums * size + 1);
  const std::size_t skipped = ranks.share(dynamics_.resolution().set_size).first;
  for (int r = 0; r < std::ssize(from); ++r) {
    std::array<Points, 4> room;
    const Points& start = places_of(from[r], room[0]);
    const Points& first = drift_of(from[r], time, step, room[1]);
    noisy_.make_like(start);
    move(start, step / 2, first, start, noisy_);
    diffuse(noisy_, r, from[r], noise_last ? first_half : piece, time, noise_last ? middle : end);
    Points& places = to[r].omegas;
    move(noisy_, noise_last ? 0 : step / 2, first, start, places);
    const Points& guess = any_in_theta_ || any_bounded_ ? room[2] = places : places;
    evaluate(noise_last ? middle : end, r, to[r]);
    // Otherwise what is not finite here is carried on to the end of the step.
    const bool finite = !any_bounded_ || is_finite(to[r]);
    const Points& second = drift_of(to[r], noise_last ? middle : end, step, room[3]);
    std::ranges::transform(for_all<passes::drift_change>(
                               first_points(start, skipped, 4096), from[r].masses,
                               passes::Stage{start.axis(0), from[r].thetas.axis(0), first.axis(0)},
                               passes::Stage{guess.axis(0), to[r].thetas.axis(0), second.axis(0)}),
                           totals, totals.begin(), std::plus());
    if (noise_last) {
      noisy_ = start;
      diffuse(noisy_, r, from[r], first_half, time, middle);
      move(noisy_, step, second, guess, noisy_);
      diffuse(noisy_, r, from[r], second_half, middle, end);
    }
    move(noisy_, noise_last ? 0 : step / 2, second, guess, places);
    evaluate(end, r, to[r]);
    totals.back() += finite && is_finite(to[r]) ? 0 : 1;
  }
  ranks.sum(totals);
  if (totals.back() > 0 || !std::isfinite(std::reduce(totals.begin(), totals.end())))
    return {HUGE_VAL, 2};

  double rate = 0;
  for (int d = 0; d < size; ++d) {
    const double* axis = &totals[drift_sums * d];
    // A move that is small beside the points' spread need not be accurate.
    const double slight =
        tolerance * tolerance *
            std::abs(axis[of_product] - axis[of_place] * axis[of_theta] / axis[of_weight]) +
        1e-20 * std::abs(axis[of_product]);
    if (axis[of_turn] > 0) rate = std::max(rate, axis[of_turn] / (axis[of_way] + slight));
  }
  return {std::pow(rate * step, 2) / 4 / tolerance, 2};
}

}  // namespace mirrorflow
