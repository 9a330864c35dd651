#include "points/characteristics/reruns.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/failure.hpp"
#include "points/characteristics/beyond_points.hpp"
#include "points/characteristics/measure.hpp"
#include "points/characteristics/set_up.hpp"

namespace mirrorflow {
namespace {

/// Those that are at least two steps apart, and the last.
std::vector<Mark> in_pairs(std::vector<Mark> marks) {
  const long last = marks.back().step;
  std::erase_if(marks, [&](const Mark& mark) {
    return mark.step != 0 && mark.step != last && (mark.step % 2 != 0 || mark.step == last - 1);
  });
  return marks;
}

class Repeater {
 public:
  Repeater(const Dynamics& dynamics, const Sampler& start, const std::vector<Mark>& marks,
           const std::function<bool()>& stop)
      : dynamics_(dynamics),
        model_(dynamics.problem().model()),
        start_(start),
        marks_(dynamics.noisy() ? in_pairs(marks) : marks),
        stop_(stop),
        tolerance_(time_tolerance(dynamics)),
        points_(dynamics.resolution().sets * dynamics.resolution().set_size) {
    for (const Mark& mark : marks_) {
      if (mark.values.empty()) continue;
      found_.times.push_back(mark.time);
      found_.own.rows.push_back({{mark.values}});
    }
  }

  std::optional<Reruns> operator()();

 private:
  enum class Purpose {
    steps,  // they are halved, or with noise doubled
    order,  // it may be given up
    other,
  };

  Rerun repeat(const PointResolution& resolution, double tolerance,
               Purpose purpose = Purpose::other);

  const Dynamics& dynamics_;
  const Model& model_;
  const Sampler& start_;
  const std::vector<Mark> marks_;
  const std::function<bool()>& stop_;
  const double tolerance_;
  const std::size_t points_;
  bool stopped_ = false;
  Reruns found_;
};

/// The run's steps are cut further where the tolerance demands it.
Rerun Repeater::repeat(const PointResolution& resolution, double tolerance, Purpose purpose) {
  const double pieces = purpose != Purpose::steps ? 1 : dynamics_.noisy() ? 0.5 : 2;
  Rerun rerun{.rows = {},
              .ratio = static_cast<double>(points_) / static_cast<double>(resolution.set_size)};
  if (stopped_) return rerun;
  Phases phases;
  Dynamics dynamics(dynamics_.problem(), resolution, dynamics_.ranks(), phases);
  PointIntegrator integrator(dynamics, tolerance);
  const bool finite = integrator.restart(first_sets(dynamics, start_));
  const long patience =
      32 + std::lround(1.5 * std::max(pieces, 1.0) * static_cast<double>(marks_.back().step));
  bool keeps_up = true;
  try {
    for (std::size_t m = 0; finite && m < marks_.size() && rerun.rows.size() < found_.known; ++m) {
      const Mark& mark = marks_[m];
      const auto taken =
          static_cast<std::size_t>(std::max(mark.step - (m > 0 ? marks_[m - 1].step : 0), 1L));
      const double steps =
          pieces * static_cast<double>(
                       dynamics.noisy() ? std::bit_floor(std::max<std::size_t>(taken, 2)) : taken);
      const double step = (mark.time - integrator.state().time) / steps;
      // Sets that could not keep up with the last steps go on under their own control.
      const long before = integrator.state().step;
      if (keeps_up) integrator.propose(step, mark.implicit);
      while (integrator.state().time < mark.time) {
        stopped_ = stop_();
        if (stopped_) return rerun;
        found_.work -= integrator.state().seconds;
        integrator.advance(mark.time, step);
        found_.work += integrator.state().seconds;
        // Explicit steps may stall a little sooner than the run's did.
        if (!integrator.state().implicit && marks_.back().implicit &&
            static_cast<double>(integrator.state().step - before) > steps + 2)
          integrator.propose(step, true);
        // A few points on a cusp are far stiffer than many. Their cost is kept down at the price of
        // a larger stated error.
        if (integrator.state().step % patience != 0) continue;
        if (purpose == Purpose::order) return rerun;
        if (tolerance < 0.01) integrator.set_tolerance(tolerance *= 4);
      }
      keeps_up = static_cast<double>(integrator.state().step - before) <= 2 * steps;
      if (mark.values.empty()) continue;
      Rerun::Row& row = rerun.rows.emplace_back();
      for (const Record& record : measure_sets(dynamics, integrator).sets)
        row.sets.push_back(bounded_values(record));
      if (found_.small.rows.empty()) row.beyond = errors_beyond(dynamics, integrator.sets());
    }
  } catch (const SolverFailure&) {
    if (purpose == Purpose::order) return rerun;
  }
  // The rows after a failure get no bounds.
  found_.known = std::min(found_.known, rerun.rows.size());
  return rerun;
}

std::optional<Reruns> Repeater::operator()() {
  const int count = dynamics_.problem().scheme.scramblings;
  const bool single = is_one_point(model_);
  if (count == 1 && !single) return found_;
  found_.known = found_.times.size();
  // A rerun is not to refuse a step that the run has only just accepted.
  const bool noisy = dynamics_.noisy();
  const double lenient = (noisy ? 4 : 2) * tolerance_;
  const PointResolution whole{.set_size = single ? 1 : points_,
                              .quadrature = dynamics_.resolution().quadrature,
                              .interpolation = dynamics_.resolution().interpolation,
                              .run_points = points_};
  const std::size_t fewest = single ? 1 : 32;
  const auto sets_of = [&](int sets, std::size_t size, int first) {
    PointResolution resolution = whole;
    resolution.sets = sets;
    resolution.set_size = size;
    resolution.first_scrambling = first;
    return resolution;
  };
  found_.coupled = dynamics_.resolution().sets == 1 ? found_.own : repeat(whole, lenient);

  // Together the small sets are as much work as the run. That of an interaction goes as the square.
  // Many points of many parameters are about as good as random, so smaller sets show as much.
  // So do those of a very large set, where the order has settled.
  const bool plenty = !noisy && (points_ >= (model_.parameters > 3 ? 1 << 14 : 1 << 17) ||
                                 (points_ >= 4096 && points_ * model_.parameters >= 1 << 19));
  const std::size_t divisor = model_.energy.interaction
                                  ? std::bit_ceil(static_cast<std::size_t>(std::sqrt(2 * count)))
                                  : count * (plenty ? 2 : 1);
  PointResolution probe = single ? whole : sets_of(count, std::max(points_ / divisor, fewest), 1);
  found_.small = single ? found_.coupled : repeat(probe, lenient);
  // Still smaller sets show the order. Where a lattice makes many points cheap, they are made so
  // small that their direct sums cost no more than the run, or than a moment.
  const double affordable = std::max(dynamics_.seconds_an_evaluation(false, points_), 3e-4);
  const auto dear = [&](std::size_t size) {
    return 2 * count * dynamics_.seconds_an_evaluation(false, size) > affordable;
  };
  std::size_t fewer = std::max<std::size_t>(probe.set_size / 16, 4);
  while (fewer > 64 && dear(fewer)) fewer /= 2;
  // Points that an earlier run has moved carry its error, which parts of them show only roughly.
  if (4 * fewer <= probe.set_size && !start_.carries_on() && (fewer >= 32 || !dear(fewer)))
    found_.smaller = repeat(sets_of(2 * count, fewer, count + 1), lenient, Purpose::order);

  if (samples_data(model_)) {
    PointResolution same = sets_of(std::max(count, 2), std::max(whole.set_size / 32, fewest), 0);
    same.same_points = same.own_examples = true;
    found_.other_examples = repeat(same, lenient);
  } else if (model_.data && !model_.data->finite()) {
    PointResolution finer = probe;
    finer.sets = is_sensitive(dynamics_) ? std::min(probe.sets, 2) : 1;
    finer.quadrature = finer_order(probe.quadrature);
    // Across kinks the error may fall only as one over the nodes, so those must more than double.
    if (!model_.unit->smooth()) finer.quadrature = finer_order(finer.quadrature);
    found_.finer_rule = repeat(finer, single ? tolerance_ : lenient);
  }

  // With noise, kinks or cusps a step's error differs from point to point, so more measure it.
  if (!noisy)
    probe.sets = std::min(probe.sets, dynamics_.smooth() && !is_sensitive(dynamics_) ? 1 : 2);
  // The same sets measure what the lattice and single precision have cost.
  probe.interpolation /= 30;
  probe.full_precision = true;
  found_.other_steps = repeat(probe,
                              noisy ? 16 * lenient
                                    : tolerance_ / (dynamics_.smooth() ? 16
                                                    : single           ? 4
                                                                       : 1),
                              Purpose::steps);
  return stopped_ ? std::nullopt : std::optional(std::move(found_));
}

}  // namespace

std::optional<Reruns> solve_reruns(const Dynamics& dynamics, const Sampler& start,
                                   const std::vector<Mark>& marks,
                                   const std::function<bool()>& stop) {
  return Repeater(dynamics, start, marks, stop)();
}

Columns errors_beyond(const Dynamics& dynamics, const PointSets& sets) {
  const Model& model = dynamics.problem().model();
  Columns errors;
  if (is_one_point(model)) return errors;
  for (const auto& [name, formula] : model.observed)
    errors.emplace_back(name, error_beyond_points(formula, sets, dynamics.ranks()));
  return errors;
}

bool is_sensitive(const Dynamics& dynamics) {
  return !dynamics.noisy() &&
         (dynamics.cusped() || exponent_at_zero(*dynamics.problem().model().potential) > 4);
}

}  // namespace mirrorflow
