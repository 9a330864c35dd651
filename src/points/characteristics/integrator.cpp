#include "points/characteristics/integrator.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

#if __has_include(<malloc.h>)
#include <malloc.h>
#endif

#include "core/array_passes.hpp"
#include "core/array_sums.hpp"
#include "core/failure.hpp"
#include "points/characteristics/resting_kinks.hpp"

namespace mirrorflow {
namespace {

/// The most evaluations that a trial of implicit steps may lose before it is given up.
constexpr double allowance = 1000;
/// The evaluations between two looks at whether explicit steps still grow.
constexpr double look_interval = 60;

PointSets room_like(const PointSets& sets) {
  PointSets others;
  for (const PointSet& set : sets)
    others.push_back({set.masses, set.omegas.blank(), {}, set.entropy_correction});
  return others;
}

/// Steps are powers of 2^(1/16), so that rounding in an error's sum over the ranks has no say.
double rounded_step(double step) { return std::exp2(std::floor(16 * std::log2(step)) / 16); }

bool all_at_origin(const PointSets& sets, const Communicator& ranks) {
  return !ranks.any(std::ranges::any_of(
      sets, [](const PointSet& set) { return largest_size(set.omegas.coordinates) > 0; }));
}

void switch_kind(IntegratorState& state, double until_switch) {
  state.implicit = !state.implicit;
  std::swap(state.proposed_step, state.other_step);
  if (state.implicit) state.proposed_step = std::max(state.proposed_step, 8 * state.other_step);
  state.previous_error = 1;
  state.credit = allowance;
  state.until_switch = until_switch;
}

}  // namespace

PointIntegrator::PointIntegrator(Dynamics& dynamics, double tolerance)
    : dynamics_(dynamics),
      norm_(dynamics, tolerance),
      // A trial of implicit steps must be able to afford a few.
      direct_cost_(std::min(
          dynamics.seconds_an_evaluation(true) / dynamics.seconds_an_evaluation(false), 10.0)) {
  if (dynamics.noisy()) langevin_.emplace(dynamics);
}

TimeStep& PointIntegrator::stepper(bool implicit) {
  if (implicit && !implicit_) implicit_ = implicit_step(dynamics_, norm_);
  if (!implicit && !explicit_) explicit_ = explicit_step(dynamics_, norm_);
  return implicit ? *implicit_ : *explicit_;
}

bool PointIntegrator::restart(PointSets sets, const IntegratorState& state) {
  state_ = state;
  dynamics_.set_exact_jacobian(needs_exact_jacobian(state.step_size, state));
  now_ = std::move(sets);
  other_.clear();
  bool finite = true;
  for (std::size_t r = 0; r < now_.size(); ++r) {
    dynamics_.evaluate(state.time, static_cast<int>(r), now_[r],
                       langevin_ ? Detail::velocity : stepper(state.was_implicit).detail());
    finite = finite && all_finite(now_[r].velocities.coordinates);
  }
  // Drawing the start costs about as much again. A resumed run has counted both before.
  const double seconds = dynamics_.take_seconds();
  if (state_.seconds == 0) state_.seconds = 2 * seconds;
  return !dynamics_.ranks().any(!finite);
}

void PointIntegrator::release_stages() {
  explicit_.reset();
  implicit_.reset();
#ifdef __GLIBC__
  // glibc keeps freed blocks of up to 32 MiB, which others of slightly different sizes may not fit.
  if (now_.front().omegas.coordinates.size() > 1 << 20) malloc_trim(0);
#endif
}

void PointIntegrator::release() {
  other_.clear();
  release_stages();
}

/// The time in which the points move by a tenth of their size, if they have one.
double PointIntegrator::first_step(double span) {
  std::array<double, 2> squares{};
  for (const PointSet& set : now_) {
    squares[0] += dot_product(set.omegas.coordinates, set.omegas.coordinates);
    squares[1] += dot_product(set.velocities.coordinates, set.velocities.coordinates);
  }
  dynamics_.ranks().sum(squares);
  const double step = 0.1 * std::sqrt(squares[0] / squares[1]);
  return rounded_step(std::isnormal(step) ? step : 1e-3 * span);
}

/// A lattice's rounding, about 1e-7 of the first velocities, must move the points far less than the
/// tolerance allows.
bool PointIntegrator::needs_exact_jacobian(double step, const IntegratorState& state) const {
  return 1e-7 * step >= 0.1 * norm_.tolerance() * state.first_step;
}

/// A feature that moves in θ reaches each point at its own time, and all the stages may miss it. So
/// at some of the points, the method's own mean of it over the step is set against a composite
/// Gauss rule with panels of a fixed length.
double PointIntegrator::error_between_stages(const TimeStep& method, double end) const {
  const double step = end - state_.time;
  const double panels = std::ceil(2048 * step / dynamics_.problem().times().end);
  if (!dynamics_.depends_on_time() || panels < 2) return 0;
  const std::size_t first = dynamics_.ranks().share(dynamics_.resolution().set_size).first;
  const Points& all = now_.front().thetas;
  const passes::Range some = first_points(all, first, 32);
  const std::size_t count = some.count;
  Points thetas(count, all.dimension(), all.device());
  for_all<passes::gather>(some, count, all, thetas);
  // So few are quicker on the CPU.
  thetas.coordinates = std::vector<double>(thetas.coordinates);

  Points gaps(count, thetas.dimension());
  const auto add = [&](double fraction, double weight) {
    dynamics_.velocity().add_given(state_.time + fraction * step, weight, thetas, gaps);
  };
  for (const auto& [fraction, weight] : method.quadrature()) add(fraction, weight);
  for (int panel = 0; panel < panels; ++panel) {
    for (const double side : {-0.5, 0.5})
      add((panel + 0.5 + side * std::numbers::inv_sqrt3) / panels, -0.5 / panels);
  }
  double error = 0;
  for (std::size_t e = 0; e < gaps.coordinates.size(); ++e)
    error = std::max(error, step * std::abs(gaps.coordinates[e]) / norm_.allowed()[e / count]);
  return dynamics_.ranks().max(error);
}

/// Explicit steps that have ceased to grow get a trial of implicit ones, if much of the run is
/// left. Those go on while they gain more time for their work, and now and then let the explicit
/// ones try again.
void PointIntegrator::compete(const Attempt& attempt, double gain, bool exact,
                              IntegratorState& state) const {
  const double work = static_cast<double>(attempt.evaluations) * (exact ? direct_cost_ : 1);
  state.until_switch -= work;
  if (state.implicit) {
    state.credit = std::min(state.credit + gain / state.explicit_pace - work, 2 * allowance);
    if (state.credit < 0) {
      switch_kind(state, state.patience *= 2);
      state.other_step = 0;
    } else if (state.until_switch < 0) {
      switch_kind(state, 200);
    }
    return;
  }
  const double pace = 0.9 * state.proposed_step / work;
  // A failed trial was held against a pace that may no longer be had.
  const bool collapsed = gain > 0 && state.implicit_steps > 0 && pace < state.explicit_pace / 16;
  if (!may_switch_ || state.step == 0 || (state.until_switch >= 0 && !collapsed)) return;
  const double left = (dynamics_.problem().times().end - state.time) / pace;
  const bool grows = pace > 1.2 * std::exchange(state.explicit_pace, pace);
  state.until_switch = look_interval;
  // The short steps of a pulse say nothing of the rest of the way.
  const bool early = dynamics_.depends_on_time() && state.evaluations < 1.5 * allowance;
  if (grows || early || left < allowance) return;
  switch_kind(state, 10 * allowance);
  state.credit = std::min(left / 8, allowance);
}

void PointIntegrator::accept(double end, const Attempt& attempt, bool implicit) {
  for (int r = 0; r < std::ssize(now_) && dynamics_.holds_on_kinks(); ++r) {
    if (dynamics_.ranks().any(land_on_kinks(dynamics_, now_[r], end - state_.time, end, other_[r])))
      dynamics_.evaluate(end, r, other_[r], stepper(implicit).detail());
  }
  state_.seconds += dynamics_.take_seconds();
  std::swap(now_, other_);
  for (PointSet& set : other_) set.predictions = std::vector<double>();  // one for each row
  previous_time_ = state_.time;
  state_.step_size = end - state_.time;
  state_.time = end;
  state_.linear_iterations = attempt.linear_iterations;
  state_.was_implicit = implicit;
}

void PointIntegrator::propose(double step, bool implicit) {
  state_.proposed_step = state_.other_step = step;
  state_.implicit = implicit;
  state_.explicit_pace = step / allowance;
  state_.credit = allowance;
  state_.until_switch = state_.patience;
}

void PointIntegrator::advance_with_noise(double stop, double longest) {
  constexpr int deepest = 40;
  IntegratorState next = state_;
  if (next.time >= next.span_end || stop < next.span_end) {
    next.span_start = next.time;
    next.span_end = dynamics_.step_end(next.time, stop);
    next.level = 0;
    next.pieces_done = 0;
  }
  const double span = next.span_end - next.span_start;
  // The estimate does not see the error of the noise itself, so the tolerance bounds the step too.
  longest = std::min(longest, 4 * std::sqrt(norm_.tolerance()) * dynamics_.problem().times().end);
  if (next.proposed_step == 0) next.proposed_step = longest;
  for (;;) {
    const double wanted = std::min(next.proposed_step, longest) * (1 + 1e-9);
    for (; next.level > 0 && next.pieces_done % 2 == 0; --next.level) next.pieces_done /= 2;
    for (; std::ldexp(span, -next.level) > wanted; ++next.level) next.pieces_done *= 2;
    const double done = std::ldexp(static_cast<double>(next.pieces_done + 1), -next.level);
    const double end = done == 1 ? next.span_end : next.span_start + done * span;
    if (next.level > deepest || !(end > next.time))
      throw SolverFailure({Code::no_step_possible, {{"time", next.time}}});
    const double step = end - next.time;
    const Attempt attempt =
        langevin_->take(now_, next.time, end, {next.span_start, next.level, next.pieces_done},
                        norm_.tolerance(), other_);
    next.evaluations += attempt.evaluations;
    const double factor = 1 / std::sqrt(attempt.error);
    if (!(attempt.error <= 1)) {
      next.proposed_step = step * std::clamp(factor, 0.125, 0.75);
      ++next.retaken;
      continue;
    }
    next.proposed_step =
        std::max(step * std::clamp(0.85 * factor, 1.25, 5.0), factor > 2 ? next.proposed_step : 0);
    ++next.pieces_done;
    ++next.step;
    state_ = next;
    return accept(end, attempt, false);
  }
}

void PointIntegrator::advance(double stop, double longest) {
  if (other_.empty()) other_ = room_like(now_);
  // Many sets' predictions, with one for each row, may outweigh their points. No step needs them.
  for (std::size_t r = 0; r < now_.size() && now_.size() > 1; ++r)
    now_[r].predictions = std::vector<double>();
  if (langevin_) return advance_with_noise(stop, longest);
  IntegratorState next = state_;
  if (next.step == 0) next.first_step = first_step(stop - next.time);
  if (next.proposed_step == 0) next.proposed_step = next.first_step;
  norm_.set_peaks(next.peaks);
  bool switched = !may_switch_;
  for (int retaken = 0;; ++retaken) {
    const double wanted = std::min(next.proposed_step, longest);
    if (!(wanted > 1e-15 * next.time && wanted > 1e-280) || retaken > 200) {
      if (switched) {
        throw SolverFailure({Code::no_step_possible, {{"time", next.time}}});
      }
      switched = true;
      next.explicit_pace = std::max(wanted, 1e-280);
      switch_kind(next, allowance);
      next.proposed_step = 1e-6 * (stop - next.time);
      next.other_step = std::max(next.other_step, 1e-12 * next.time);
      continue;
    }
    const double steps = std::ceil((stop - next.time) / wanted * (1 - 1e-10));
    const double end =
        dynamics_.step_end(next.time, steps <= 1 ? stop : next.time + (stop - next.time) / steps);
    const double step = end - next.time;
    const bool implicit = next.implicit;
    const bool exact = implicit && needs_exact_jacobian(step, next);
    dynamics_.set_exact_jacobian(exact);
    TimeStep& method = stepper(implicit);
    Attempt attempt = method.take(now_, next.time, end, other_);
    // At the origin an error can be measured only against the step's own change. If a kink lies
    // there, no step makes that ratio small, so one that is too short to matter is taken.
    if (std::isfinite(attempt.error) && step < 1e-12 * (next.time + 1e-6 * stop) &&
        all_at_origin(now_, dynamics_.ranks()))
      attempt.error = std::min(attempt.error, 1.0);
    if (attempt.error <= 1)
      attempt.error = std::max(attempt.error, error_between_stages(method, end));
    next.evaluations += attempt.evaluations;

    // The PI controller of Hairer and Wanner (1996), IV.2, which keeps the step steady where
    // stability bounds it.
    const double order = method.error_order();
    const double error = std::max(attempt.error, 1e-10);
    if (!(attempt.error <= 1)) {
      next.proposed_step = rounded_step(step * std::max(0.9 * std::pow(error, -1 / order), 0.2));
      ++next.retaken;
      compete(attempt, 0, exact, next);
      continue;
    }
    const double factor =
        0.92 * std::pow(error, -0.85 / order) * std::pow(next.previous_error, 0.2 / order);
    const double proposed = rounded_step(step * std::clamp(factor, 0.2, retaken > 0 ? 1.0 : 6.0));
    // A step that was cut short says nothing against a longer one.
    next.proposed_step = factor >= 1 && retaken == 0 ? std::max(proposed, wanted) : proposed;
    next.previous_error = std::max(error, 1e-2);
    for (int space = 0; space < 2; ++space)
      next.peaks[space] = std::max(next.peaks[space], norm_.sizes()[space]);
    ++next.step;
    next.implicit_steps += implicit ? 1 : 0;
    // Where output times or time.max_step set the step, an implicit one would gain nothing.
    if (implicit || (steps > 8 && proposed < longest)) compete(attempt, step, exact, next);
    state_ = next;
    return accept(end, attempt, implicit);
  }
}

void PointIntegrator::shorten_step(double time) {
  const bool implicit = state_.was_implicit;
  dynamics_.set_exact_jacobian(needs_exact_jacobian(time - previous_time_, state_));
  PointSets shorter = room_like(now_);
  // The same normal numbers serve a shorter noisy step, which then ends its span.
  const Attempt attempt =
      langevin_ ? langevin_->take(other_, previous_time_, time,
                                  {state_.span_start, state_.level, state_.pieces_done - 1},
                                  norm_.tolerance(), shorter)
                : stepper(implicit).take(other_, previous_time_, time, shorter);
  if (!std::isfinite(attempt.error)) throw SolverFailure({Code::step_failed, {{"time", time}}});
  now_ = std::exchange(other_, std::move(shorter));
  state_.time = previous_time_;
  if (langevin_) state_.span_end = time;
  state_.evaluations += attempt.evaluations;
  accept(time, attempt, implicit);
}

}  // namespace mirrorflow
