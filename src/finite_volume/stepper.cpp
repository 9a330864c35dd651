#include "finite_volume/stepper.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "core/subnormals.hpp"
#include "finite_volume/messages.hpp"

namespace mirrorflow {

Stepper::Stepper(const Case& problem, RightHandSide& rhs, MeshEnergy& energy, CellArray masses,
                 const StepControl& control, RowSums& sums)
    : problem_(problem),
      rhs_(rhs),
      control_(control),
      schemes_(problem, rhs, energy, control_),
      samplers_(TimeSampler::all_of(problem, rhs.mesh().chart())),
      sums_(sums) {
  restart(std::move(masses), {});
}

void Stepper::restart(CellArray masses, const StepperState& state, double latest_end) {
  const FlushSubnormals flush;
  masses_ = std::move(masses);
  state_ = state;
  latest_end_ = latest_end;
  // A built-in flow may start from rest, so it is also sampled at later times.
  const bool built_in =
      problem_.model().flow && !samplers_.empty() && !has_formula_in_time(problem_);
  schemes_.restart(masses_, state_, built_in ? 7 : 1);
  look_ahead();
}

/// Sums over the present masses, for which the velocity is up to date, while it takes the next
/// step's first stage.
void Stepper::look_ahead() {
  const bool changed_over = schemes_.choose(masses_, state_);
  scheme().record(state_);
  const std::optional<double>& wanted = problem_.times().steady_tolerance;
  steady_ = wanted && state_.slowing && state_.change < *wanted && !changed_over &&
            std::ranges::none_of(samplers_, [&](TimeSampler& sampler) {
              return sampler.changes_later(state_.time);
            });
  begin_step(&sums_);
}

void Stepper::begin_step(RowSums* sums) {
  double longest = control_.longest_step(state_, scheme().bounds());
  bool crosses_jump = false;
  for (const TimeSampler& sampler : samplers_) {
    const auto limit = sampler.limit(state_.time, longest, control_.change_of_formula());
    longest = std::min(longest, limit.step);
    crosses_jump = crosses_jump || limit.crosses_jump;
  }
  next_ = next_step(problem_, state_.time, longest);
  if (next_.end > latest_end_) next_ = {state_.time, latest_end_ - state_.time, latest_end_};
  next_.crosses_jump = crosses_jump;
  scheme().begin(masses_, next_, sums);
}

void Stepper::step() {
  const FlushSubnormals flush;
  for (int failures = 0;;) {
    require_progress();
    const StepAttempt attempt = scheme().finish(masses_, next_, state_);
    state_.corrected += attempt.corrected ? 1 : 0;
    if (attempt.result == nullptr) {
      shorten(attempt, failures);
    } else if (control_.accepts(attempt.changes, next_, state_)) {
      return accept(attempt);
    }
    ++state_.retaken;
    schemes_.go_back(masses_, state_.time);
    begin_step(nullptr);
  }
}

/// Fails if the steps are too short for the run ever to end.
void Stepper::require_progress() const {
  double ahead = problem_.times().end - state_.time;
  // A run with a stopping rule is expected to go on for as long as it has run, and at first for a
  // unit of time, or less if the density changes sooner.
  if (problem_.times().steady_tolerance || problem_.times().stop_risk)
    ahead = std::min(ahead, std::max(state_.time, std::min(1.0, 1 / state_.change)));
  const double longest = control_.longest_step(state_, scheme().bounds());
  if (ahead <= longest * limits::steps) return;
  // After a sharp start the error asks for very short steps, but only in that initial layer. A
  // formula in t that sets the density moving starts another such layer, at any time.
  const double shortest = samplers_.empty() ? std::max(state_.time, 1e-12 * ahead) / limits::steps
                                            : 1e-15 * std::max(state_.time, 1e-12 * ahead);
  const bool initial_layer =
      ahead <= control_.stable_step(state_, scheme().bounds()) * limits::steps &&
      longest > shortest;
  const bool in_pulse = std::ranges::any_of(samplers_, [&](const TimeSampler& sampler) {
    return sampler.pulse_passes(state_.time, longest, limits::steps);
  });
  if (initial_layer || in_pulse) return;
  rhs_.set_masses(masses_, state_.time);
  fail_step_collapsed(problem_, rhs_, state_.time, longest);
}

/// After a try that gave no result.
void Stepper::shorten(const StepAttempt& attempt, int& failures) {
  if (attempt.shortened) return;
  if (!attempt.failure) {
    // A step that was far too long sees rates that a proper one never meets.
    state_.rate = std::min(1.02 * attempt.rate, 4 * scheme().bounds().euler_steps / next_.size);
    return;
  }
  // A linear system must be solved at any step.
  if (!attempt.nonlinear || ++failures > 5) {
    const auto& [residual, reason] = *attempt.failure;
    throw SolverFailure({Code::diffusion_unsolved,
                         {{"time", state_.time},
                          {"rejected", reason.empty()},
                          {"residual", residual},
                          {"reason", reason}}});
  }
  state_.diffusion.rate = 4 * control_.allowed_change(state_.diffusion) / next_.size;
}

void Stepper::accept(const StepAttempt& attempt) {
  measure_steadiness(*attempt.result);
  std::swap(masses_, *attempt.result);
  scheme().accept(masses_, next_);
  control_.remember(attempt.changes, next_, state_);
  state_.implicit_steps += state_.implicit ? 1 : 0;
  state_.first_order_steps += attempt.first_order ? 1 : 0;
  ++state_.step;
  state_.time = next_.end;
  latest_end_ = HUGE_VAL;
  state_.step_size = next_.size;
  state_.peak_step = std::max(state_.peak_step, next_.size);
  state_.rate = attempt.rate;
  state_.peak_rate = std::max(state_.peak_rate, attempt.rate);
  state_.linear_iterations = attempt.linear_iterations;
  look_ahead();
}

void Stepper::measure_steadiness(const CellArray& result) {
  if (!problem_.times().steady_tolerance && !problem_.times().stop_risk && !schemes_.needs_change())
    return;
  const auto timer = rhs_.phases().time(Phase::reduce);
  const double change = rhs_.mesh().distance(result, masses_) / next_.size;
  state_.slowing = change <= state_.change;
  state_.change = change;
}

}  // namespace mirrorflow
