#include "upwind/stepper.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/limits.hpp"
#include "core/subnormals.hpp"
#include "upwind/drift.hpp"
#include "upwind/messages.hpp"
#include "upwind/scheme.hpp"

namespace mirrorflow {

Stepper::Stepper(const Case& problem, RightHandSide& rhs, MeshEnergy& energy, Diffusion* diffusion,
                 CellArray masses, const StepControl& control, StageSums& sums)
    : problem_(problem),
      rhs_(rhs),
      mesh_(rhs.mesh()),
      forecast_(rhs.forecast()),
      energy_(energy),
      diffusion_(diffusion),
      method_(stages_of(problem)),
      control_(control),
      samplers_(TimeSampler::all_of(problem, mesh_.chart())),
      sums_(sums) {
  if (problem.time.tolerance) increments_ = {mesh_.make_array(), mesh_.make_array()};
  for (int k = 1; k < method_.arrays; ++k) work_.emplace_back(mesh_);
  if (diffusion_ != nullptr) middle_ = StateVector(mesh_);
  restart(std::move(masses), {});
}

void Stepper::restart(CellArray masses, const StepperState& state) {
  const FlushSubnormals flush;
  masses_ = StateVector(mesh_, std::move(masses));
  state_ = state;
  if (state_.step == 0 && state_.rate == 0) measure_first_rate();
  rhs_.set_masses(masses_, state_.time);
  if (forecast_ != nullptr) forecast_->restart(state_.snapshots);
  look_ahead();
}

/// A built-in flow may start from rest, so it is also sampled at later times.
void Stepper::measure_first_rate() {
  const int samples =
      problem_.model.flow && !samplers_.empty() && !has_formula_in_time(problem_) ? 7 : 1;
  for (int k = 0; k < samples; ++k) {
    rhs_.set_masses(masses_, problem_.time.end * k / samples);
    if (forecast_ != nullptr) forecast_->restart({});
    state_.rate = std::max(state_.rate, take_stage(masses_, method_.stages[0], 0, nullptr));
  }
  state_.peak_rate = std::max(state_.peak_rate, state_.rate);
}

/// Returns the rate.
double Stepper::take_stage(StateVector& start, const RungeKutta::Stage& stage, double step,
                           StageSums* sums) {
  const auto blend = [&](const RungeKutta::Result& result) {
    if (result.out == 0) return Blend{};
    return Blend{result.keep, array(start, result.base).view(), array(start, result.out).view()};
  };
  CellArray& in = array(start, stage.in);
  const double rate = rhs_.apply(
      in, {stage.step * step, in.view(), blend(stage.result), blend(stage.second_output)}, sums);
  if (std::isinf(rate)) fail_not_finite(rhs_, array(start, stage.result.out), state_.time);
  return rate;
}

double Stepper::spreading() const {
  return std::accumulate(activity_.spreading.begin(), activity_.spreading.end(), 0.0);
}

double Stepper::longest_step(const StepperState& state) const {
  // Beyond this an implicit step's system is singular to rounding. A split step lets diffusion
  // carry the mass across about one face, which bounds the error of the splitting.
  const double rate = state.implicit ? 1e-13 * activity_.turnover : spreading();
  return control_.longest_step(state, step_bound_factor(), rate);
}

/// Chooses the next step and takes its first stage. An implicit step needs only the sums.
void Stepper::begin_step(StageSums* sums) {
  allowed_ = {longest_step(state_)};
  for (const TimeSampler& sampler : samplers_) {
    const TimeSampler::Limit limit =
        sampler.limit(state_.time, allowed_.step, control_.change_of_formula());
    allowed_ = {std::min(allowed_.step, limit.step), allowed_.crosses_jump || limit.crosses_jump};
  }
  next_ = next_step(problem_, state_.time, allowed_.step);
  if (next_.end > latest_end_) next_ = {latest_end_ - state_.time, latest_end_};
  if (forecast_ != nullptr) forecast_->predict(next_.size);
  first_stage_rate_ = take_stage(masses_, method_.stages[0],
                                 state_.implicit ? 0 : next_.size / transport_parts(), sums);
}

/// True if the scheme changes over. Then what the last steps showed is no guide.
bool Stepper::choose_drift() {
  const auto timer = rhs_.phases().time(Phase::diffusion);
  activity_ = diffusion_->activity(masses_, state_.time, state_.implicit);
  if (drift_is_implicit(problem_, energy_, state_, activity_) == state_.implicit) return false;
  state_.implicit = !state_.implicit;
  activity_ = diffusion_->activity(masses_, state_.time, state_.implicit);
  state_.velocity = state_.diffusion = state_.transport = {};
  state_.peak_rate = state_.rate;
  if (state_.implicit)
    state_.diffusion.rate = control_.largest_change() * (spreading() + state_.rate / 4);
  return true;
}

/// Sums over the present masses, for which the velocity is up to date, while it takes the next
/// step's first stage.
void Stepper::look_ahead() {
  const bool changed_over = diffusion_ != nullptr && choose_drift();
  if (forecast_ != nullptr) state_.snapshots = forecast_->snapshots();
  const std::optional<double>& wanted = problem_.time.steady_tolerance;
  steady_ = wanted && state_.slowing && state_.change < *wanted && !changed_over &&
            std::ranges::none_of(samplers_, [&](TimeSampler& sampler) {
              return sampler.changes_later(state_.time);
            });

  begin_step(&sums_);
}

/// The stages from `first_stage` on. False as soon as one breaks the bound. `rate` is the last
/// seen.
bool Stepper::transport(StateVector& start, double time, std::size_t first_stage, double& rate) {
  const double step = next_.size / transport_parts();
  for (std::size_t k = 0; k < method_.stages.size(); ++k) {
    const RungeKutta::Stage& stage = method_.stages[k];
    if (k > 0) rhs_.update_velocity(array(start, stage.in), time + stage.time * step);
    const double seen =
        k < first_stage ? first_stage_rate_ : take_stage(start, stage, step, nullptr);
    rate = std::max(rate, seen);
    if (seen * stage.step * step > 1 - 1e-10) return false;
  }
  return true;
}

/// False if there is no result. One that is inaccurate is not worth its safeguards.
bool Stepper::diffuse(StateVector& start, StateVector& end, Attempt& attempt) {
  const auto timer = rhs_.phases().time(Phase::diffusion);
  const Diffusion::Step step{state_.time, next_.size, state_.implicit};
  Diffusion::Outcome outcome = diffusion_->advance(start, step, end);
  attempt.diffusion = {outcome.speed, outcome.variation, outcome.speed * next_.size > 1e-11};
  if (Variation unused = state_.diffusion;
      allowed_.crosses_jump || control_.accepts(attempt.diffusion, next_.size, unused)) {
    // What is cut off stays well below the step's own error.
    diffusion_->safeguard(start, step, std::pow(control_.largest_change(), 2) / 100, end, outcome);
  }
  attempt.linear_iterations = outcome.iterations;
  attempt.first_order = outcome.first_order;
  attempt.failure = outcome.failure;
  return outcome.failure.empty();
}

bool Stepper::try_implicit_step(Attempt& attempt) {
  attempt.rate = first_stage_rate_;
  if (!diffuse(masses_, result(), attempt)) return false;
  rhs_.set_masses(result(), next_.end);
  return true;
}

/// False if a stage broke the positivity bound. Otherwise the velocity is left up to date for the
/// step's result.
bool Stepper::try_step(Attempt& attempt) {
  const bool given_tolerance = problem_.time.tolerance.has_value();
  if (given_tolerance) {
    const CellArray& first = array(masses_, method_.stages[0].result.out);
    for_each(mesh_.cells(),
             [&](const Index& cell) { increments_[0][cell] = first[cell] - masses_[cell]; });
  }
  RightHandSide::Velocities before = rhs_.velocities();
  if (!transport(masses_, state_.time, 1, attempt.rate)) return false;
  if (diffusion_ != nullptr) {
    // Strang's splitting (LeVeque 2002, section 17.4): half the transport, the diffusion, and the
    // other half. Its error grows with what each part does to the transport, which the parts may
    // well undo between them. So each part's change is noted by itself.
    const double time = state_.time + next_.size / 2;
    if (given_tolerance) {
      rhs_.update_velocity(result(), time);
      note_transport_change(result(), attempt);
    }
    if (!diffuse(result(), middle_, attempt)) return false;
    rhs_.set_masses(middle_, time);
    if (given_tolerance) note_transport_change(middle_, attempt);
    before = rhs_.velocities();
    if (!transport(middle_, time, 0, attempt.rate)) return false;
  }
  rhs_.update_velocity(result(), next_.end);
  if (judge_velocity(before, forecast_ != nullptr, attempt)) {
    ++state_.corrected;
    if (!transport(masses_, state_.time, 0, attempt.rate)) return false;
    rhs_.update_velocity(result(), next_.end);
    judge_velocity(before, false, attempt);
  }
  if (given_tolerance && diffusion_ == nullptr) note_transport_change(result(), attempt);
  return true;
}

/// Notes the velocity's change over the step. True if the forecast of it has been corrected.
bool Stepper::judge_velocity(const RightHandSide::Velocities& before, bool may_correct,
                             Attempt& attempt) {
  if (problem_.model.flow && !may_correct) return false;
  const auto timer = rhs_.phases().time(Phase::reduce);
  std::array<double, 2> miss{};
  if (may_correct) miss = forecast_->miss();
  RightHandSide::Movement movement = rhs_.movement_since(before);
  Reduction reduction;
  reduction.max(miss);
  movement.join(reduction);
  reduction.run(mesh_.ranks());
  if (may_correct && forecast_->correct(miss)) return true;
  if (problem_.model.flow) return false;

  // Near a point of rest the velocity is small, but its answer to the density may still be fast.
  const auto [change, size] = movement.sizes(problem_.mesh.cell_count());
  const double noise = diffusion_ != nullptr ? 1e-10 : 1e-12;  // in cells crossed
  attempt.velocity = {
      size, change / size * transport_parts() / next_.size,
      attempt.rate * next_.size > noise && size > 1e-6 * state_.velocity.peak && size > 0};
  return false;
}

/// Compares the transport's Euler step from these masses with that from the last ones, in L1.
void Stepper::note_transport_change(StateVector& masses, Attempt& attempt) {
  std::swap(increments_[0], increments_[1]);
  CellArray& now = increments_[0];
  const CellArray& before = increments_[1];
  const double step = method_.stages[0].step * next_.size / transport_parts();
  rhs_.apply(masses, {step, masses.view(), {0, {}, now.view()}, {}}, nullptr);
  std::array<double, 3> sums{};
  for_each(mesh_.cells(), [&](const Index& cell) {
    now[cell] -= masses[cell];
    sums[0] += std::abs(now[cell] - before[cell]);
    sums[1] += std::abs(now[cell]);
    sums[2] += std::abs(before[cell]);
  });
  mesh_.ranks().sum(sums);
  const double size = std::max(sums[1], sums[2]);
  // A prescribed velocity may pass through zero, where no relative change is small. Its own change
  // is bounded by the sampler, so here only the masses' counts.
  const double relative = !samplers_.empty() ? std::min(sums[0] / size, size) : sums[0] / size;
  if (size > 1e-10 && relative / next_.size >= attempt.transport.rate)
    attempt.transport = {size / step, relative / next_.size, true};
}

bool Stepper::accurate(const Attempt& attempt) {
  if (allowed_.crosses_jump) return true;
  const std::array verdicts{control_.accepts(attempt.velocity, next_.size, state_.velocity),
                            control_.accepts(attempt.diffusion, next_.size, state_.diffusion),
                            control_.accepts(attempt.transport, next_.size, state_.transport)};
  return std::ranges::all_of(verdicts, std::identity());
}

/// After a try that gave no result.
void Stepper::shorten(const Attempt& attempt, int& failures) {
  if (attempt.failure.empty()) {
    // A step that was far too long sees rates that a proper one never meets.
    state_.rate = std::min(1.02 * attempt.rate, 4 * step_bound_factor() / next_.size);
    return;
  }
  // Newton's method may need a shorter step, but a linear system must be solved at any.
  if (!(state_.implicit && energy_.coupled()) || ++failures > 5)
    fail_unsolved(state_.time, attempt.failure);
  state_.diffusion.rate = 4 * control_.allowed_change(state_.diffusion) / next_.size;
}

void Stepper::step() {
  const FlushSubnormals flush;
  for (int failures = 0;;) {
    // The short step across a jump says nothing of those that follow.
    const double longest = samplers_.empty() ? allowed_.step : longest_step(state_);
    if (!(time_ahead() <= longest * limits::steps) && !brief_rush(longest))
      fail_step_collapsed(problem_, rhs_, state_.time, longest);
    Attempt attempt;
    if (!(state_.implicit ? try_implicit_step(attempt) : try_step(attempt))) {
      shorten(attempt, failures);
    } else if (accurate(attempt)) {
      return accept(attempt);
    }
    ++state_.retaken;
    rhs_.set_masses(masses_, state_.time);
    begin_step(nullptr);
  }
}

void Stepper::accept(const Attempt& attempt) {
  measure_steadiness(result());
  std::swap(masses_, result());
  if (forecast_ != nullptr) allowed_.crosses_jump ? forecast_->restart({}) : forecast_->remember();
  if (!allowed_.crosses_jump) {
    control_.remember(attempt.velocity, state_.velocity);
    control_.remember(attempt.diffusion, state_.diffusion);
    control_.remember(attempt.transport, state_.transport);
  }
  // Unlike the velocity, the implicit part is stable at any step once it has come to rest.
  if (problem_.time.method != TimeMethod::picard) {
    if (!attempt.diffusion.significant) state_.diffusion.rate /= 2;
    if (!attempt.transport.significant) state_.transport.rate /= 2;
  }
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

/// A run with a stopping rule may end long before time.end. It is expected to go on for as long as
/// it has run, and at first for a unit of time, or less if the density changes sooner.
double Stepper::time_ahead() const {
  const double left = problem_.time.end - state_.time;
  if (!problem_.time.steady_tolerance && !problem_.time.stop_risk) return left;
  return std::min(left, std::max(state_.time, std::min(1.0, 1 / state_.change)));
}

/// Whether it is the error that asks for so short a step, as it does for a while after a sharp
/// start.
bool Stepper::brief_rush(double longest) const {
  StepperState unhurried = state_;
  unhurried.velocity = unhurried.diffusion = unhurried.transport = {};
  const double bounded = longest_step(unhurried);
  return time_ahead() <= bounded * limits::steps &&
         longest > std::max(state_.time, 1e-12 * time_ahead()) / limits::steps;
}

void Stepper::measure_steadiness(const CellArray& result) {
  if (!problem_.time.steady_tolerance && !problem_.time.stop_risk && diffusion_ == nullptr) return;
  const auto timer = rhs_.phases().time(Phase::reduce);
  double sum = 0;
  for_each(mesh_.cells(),
           [&](const Index& cell) { sum += std::abs(result[cell] - masses_[cell]); });
  const double change = mesh_.ranks().sum(sum) / next_.size;
  state_.slowing = change <= state_.change;
  state_.change = change;
}

}  // namespace mirrorflow
