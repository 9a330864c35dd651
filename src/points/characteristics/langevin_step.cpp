#include "points/characteristics/langevin_step.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "backend/array_sums.hpp"
#include "core/dense.hpp"
#include "model/region.hpp"
#include "model/stored_start.hpp"
#include "points/characteristics/balanced_normals.hpp"

namespace mirrorflow {
namespace {

Points part_of(const Points& all, const PotentialPart& part, int further_axes = 0) {
  Points found(all.size(), part.size + further_axes);
  std::copy_n(all.axis(part.first), part.size * all.size(), found.axis(0));
  return found;
}

void put(const Points& values, const PotentialPart& part, Points& all) {
  std::ranges::copy(values.coordinates, all.axis(part.first));
}

bool contains(const PotentialPart& part, bool in_theta, ConstVector place) {
  return in_theta ? part.potential->contains(place) : part.potential->contains_mirror(place);
}

/// Goes from `place` to `target` one coordinate at a time, and reflects each at the boundary.
void reflect(const PotentialPart& part, bool in_theta, ConstVector target, Vector place) {
  for (std::size_t d = 0; d < place.size(); ++d) {
    const auto allows = [&](double x) {
      place[d] = x;
      return contains(part, in_theta, place);
    };
    const double from = place[d];
    if (allows(target[d])) continue;
    double inside = from;
    double outside = target[d];
    for (int halving = 0; halving < 30; ++halving) {
      const double middle = (inside + outside) / 2;
      (allows(middle) ? inside : outside) = middle;
    }
    if (!allows(2 * inside - target[d])) place[d] = (from + inside) / 2;
  }
}

/// For each axis, the sums from which the error of a step comes.
enum Sum : std::size_t { turn, way, weight, place, theta, product, sums };

/// A later run must not repeat the noise that made its start.
std::uint64_t stream_of(const Model& model) {
  const StoredPoints* stored = stored_points(*model.initial);
  return stored != nullptr ? std::bit_cast<std::uint64_t>(stored->points().thetas.coordinates[0])
                           : 0;
}

}  // namespace

LangevinStep::LangevinStep(Dynamics& dynamics) : dynamics_(dynamics) {
  const Model& model = dynamics.problem().model();
  int normals = model.parameters;
  for (const PotentialPart& part : parts_of(*model.potential, model.parameters)) {
    std::unique_ptr<PointNoise> noise = noise_for(*part.potential, part.size);
    const bool free = is_everything(
        part.size, [&](ConstVector x) { return contains(part, noise->in_theta(), x); });
    parts_.push_back({part, std::move(noise), normals, !free});
    any_in_theta_ = any_in_theta_ || parts_.back().noise->in_theta();
    normals += parts_.back().noise->further_normals();
  }
  const PointResolution& resolution = dynamics.resolution();
  const auto [first, last] = dynamics.ranks().share(resolution.set_size);
  for (int r = 0; r < resolution.sets; ++r) {
    paths_.emplace_back(dynamics.problem().scheme.seed, stream_of(model) + resolution.scrambling(r),
                        first, last - first, normals);
  }
}

const Points& LangevinStep::places_of(const PointSet& set, Points& room) const {
  if (!any_in_theta_) return set.omegas;
  room = set.omegas;
  for (const Part& part : parts_) {
    if (part.noise->in_theta()) put(part_of(set.thetas, part), part, room);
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
    put(mine, part, room);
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
  const auto balance = [&](const Points& by, Points& some) {
    balance_normals(by, set.masses, dynamics_.resolution().set_size, dynamics_.ranks(), some);
  };
  for (const Part& part : parts_) {
    const int further = part.noise->further_normals();
    const bool whole = parts_.size() == 1;
    Points mine = whole ? normals : part_of(normals, part, further);
    if (!whole)
      std::copy_n(normals.axis(part.further_normal), further * normals.size(),
                  mine.axis(part.size));
    const Points some = whole ? Points() : part_of(places, part);
    const Points moves =
        part.noise->moves(whole ? places : some, std::move(mine), variance, balance);
    double* moving = places.axis(part.first);
    combine_arrays({{{1, moving}, {1, moves.coordinates.data()}}},
                   {moving, part.size * places.size()});
  }
}

void LangevinStep::move(const Points& from, double step, const Points& drift, const Points& inside,
                        Points& to) const {
  combine_arrays({{{1, from.coordinates.data()}, {step, drift.coordinates.data()}}},
                 to.coordinates);
  std::vector<double> target(from.dimension());
  std::vector<double> point(from.dimension());
  for (const Part& part : parts_) {
    const bool in_theta = part.noise->in_theta();
    const Vector mine = Vector(target).subspan(part.first, part.size);
    for (std::size_t k = 0, count = from.size(); k < count && part.bounded; ++k) {
      to.load(k, target);
      if (contains(part, in_theta, mine) || std::isnan(std::reduce(mine.begin(), mine.end())))
        continue;
      inside.load(k, point);
      const Vector reflected = Vector(point).subspan(part.first, part.size);
      reflect(part, in_theta, mine, reflected);
      std::ranges::copy(reflected, mine.begin());
      to.store(k, target);
    }
  }
}

bool LangevinStep::evaluate(double time, int index, PointSet& set) {
  for (const Part& part : parts_) {
    if (!part.noise->in_theta()) continue;
    const Points thetas = part_of(set.omegas, part);
    part.potential->gradient_many(thetas.size(), thetas.coordinates,
                                  {set.omegas.axis(part.first), thetas.coordinates.size()});
  }
  dynamics_.evaluate(time, index, set, Detail::velocity);
  const auto finite = [](const Points& points) {
    const ConstRows all{points.coordinates.data(), 0};
    return std::isfinite(sum_of_products(1, static_cast<int>(points.coordinates.size()), all, all));
  };
  return finite(set.omegas) && finite(set.thetas) && finite(set.velocities);
}

/// The first few thousand points of a set show how the drift changes as well as all of them do.
void LangevinStep::add_to_error(const PointSet& from, const PointSet& to, const Points& start,
                                const Points& guess, const Points& first, const Points& second,
                                std::span<double> totals) const {
  constexpr std::size_t most = 4096;
  const std::size_t skipped = dynamics_.ranks().share(dynamics_.resolution().set_size).first;
  const std::size_t count = std::min(most - std::min(skipped, most), from.masses.size());
  for (int d = 0; d < start.dimension(); ++d) {
    std::array<double, sums> mine{};
    for (std::size_t k = 0, e = d * from.masses.size(); k < count; ++k, ++e) {
      const double mass = from.masses[k];
      const double before = from.thetas.coordinates[e];
      const double moved = mass * std::abs(to.thetas.coordinates[e] - before);
      mine[turn] += moved * std::abs(second.coordinates[e] - first.coordinates[e]);
      mine[way] += moved * std::abs(guess.coordinates[e] - start.coordinates[e]);
      mine[weight] += mass;
      mine[place] += mass * start.coordinates[e];
      mine[theta] += mass * before;
      mine[product] += mass * start.coordinates[e] * before;
    }
    for (std::size_t j = 0; j < sums; ++j) totals[sums * d + j] += mine[j];
  }
}

/// Under a drift that relaxes at the rate λ, a step h makes the variance at rest too small by the
/// share (λh)²/4. For each axis, λ is taken from how the drift changes with the points' moves.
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
  std::vector<double> totals(sums * size + 1);
  for (int r = 0; r < std::ssize(from); ++r) {
    std::array<Points, 4> room;
    const Points& start = places_of(from[r], room[0]);
    const Points& first = drift_of(from[r], time, step, room[1]);
    if (noisy_.coordinates.size() != start.coordinates.size() || noisy_.dimension() != size)
      noisy_ = start;
    move(start, step / 2, first, start, noisy_);
    diffuse(noisy_, r, from[r], noise_last ? first_half : piece, time, noise_last ? middle : end);
    Points& places = to[r].omegas;
    move(noisy_, noise_last ? 0 : step / 2, first, start, places);
    const bool kept = any_in_theta_ || std::ranges::any_of(parts_, &Part::bounded);
    const Points& guess = kept ? room[2] = places : places;
    bool finite = evaluate(noise_last ? middle : end, r, to[r]);
    const Points& second = drift_of(to[r], noise_last ? middle : end, step, room[3]);
    add_to_error(from[r], to[r], start, guess, first, second, totals);
    if (noise_last) {
      noisy_ = start;
      diffuse(noisy_, r, from[r], first_half, time, middle);
      move(noisy_, step, second, guess, noisy_);
      diffuse(noisy_, r, from[r], second_half, middle, end);
    }
    move(noisy_, noise_last ? 0 : step / 2, second, guess, places);
    finite &= evaluate(end, r, to[r]);
    totals.back() += finite ? 0 : 1;
  }
  ranks.sum(totals);
  if (totals.back() > 0 || !std::isfinite(std::reduce(totals.begin(), totals.end())))
    return {HUGE_VAL, 2};

  double rate = 0;
  for (int d = 0; d < size; ++d) {
    const double* axis = &totals[sums * d];
    // A move that is small beside the points' spread need not be accurate.
    const double slight =
        tolerance * tolerance * std::abs(axis[product] - axis[place] * axis[theta] / axis[weight]) +
        1e-20 * std::abs(axis[product]);
    if (axis[turn] > 0) rate = std::max(rate, axis[turn] / (axis[way] + slight));
  }
  return {std::pow(rate * step, 2) / 4 / tolerance, 2};
}

}  // namespace mirrorflow
