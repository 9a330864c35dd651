#include "upwind/stepper.hpp"

#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "core/subnormals.hpp"
#include "upwind/messages.hpp"
#include "upwind/scheme.hpp"

namespace mirrorflow {

Stepper::Stepper(const Case& problem, RightHandSide& rhs, Diffusion* diffusion, Plane masses)
    : problem_(problem),
      rhs_(rhs),
      mesh_(rhs.mesh()),
      forecast_(rhs.forecast()),
      diffusion_(diffusion),
      method_(stages_of(problem)) {
  for (int k = 1; k < method_.planes; ++k) work_.emplace_back(mesh_);
  if (diffusion_ != nullptr) middle_ = StateVector(mesh_);
  restart(std::move(masses), {});
}

void Stepper::restart(Plane masses, const StepperState& state) {
  const FlushSubnormals flush;
  masses_ = StateVector(mesh_, std::move(masses));
  state_ = state;
  if (state_.step == 0 && state_.rate == 0) measure_first_rate();
  rhs_.set_masses(masses_, state_.time);
  if (forecast_ != nullptr) forecast_->restart(state_.snapshots);
  look_ahead();
}

/// A prescribed flow may start from rest, so it is also sampled at later times.
void Stepper::measure_first_rate() {
  const int samples = problem_.model.flow && !problem_.model.flow->steady() ? 7 : 1;
  for (int k = 0; k < samples; ++k) {
    rhs_.set_masses(masses_, problem_.time.end * k / samples);
    if (forecast_ != nullptr) forecast_->restart({});
    state_.rate = std::max(state_.rate, take_stage(masses_, method_.stages[0], 0, nullptr));
  }
  state_.peak_rate = std::max(state_.peak_rate, state_.rate);
}

double Stepper::allowed_step() const {
  return longest_step(problem_, state_, step_bound_factor(), activity_.rate);
}

/// Returns the rate.
double Stepper::take_stage(StateVector& start, const RungeKutta::Stage& stage, double step,
                           CellSums* sums) {
  const auto blend = [&](const RungeKutta::Result& result) {
    if (result.out == 0) return Blend{};
    return Blend{result.keep, plane(start, result.base).rows(), plane(start, result.out).rows()};
  };
  Plane& in = plane(start, stage.in);
  const double rate = rhs_.apply(
      in, {stage.step * step, in.rows(), blend(stage.result), blend(stage.second_output)}, sums);
  if (std::isinf(rate)) fail_not_finite(rhs_, plane(start, stage.result.out), state_.time);
  return rate;
}

/// Chooses the next step and takes its first stage.
void Stepper::begin_step(CellSums* sums) {
  next_ = next_step(problem_, state_.time, allowed_step());
  if (forecast_ != nullptr) forecast_->predict(next_.size);
  first_stage_rate_ = take_stage(masses_, method_.stages[0], next_.size / transport_parts(), sums);
}

/// Sums over the present masses, for which the velocity is up to date, while it takes the next
/// step's first stage.
void Stepper::look_ahead() {
  if (diffusion_ != nullptr) {
    const auto timer = rhs_.phases().time(Phase::diffusion);
    activity_ = diffusion_->activity(masses_, rhs_.field().first_variation());
  }
  if (forecast_ != nullptr) state_.snapshots = forecast_->snapshots();
  sums_ = {};
  begin_step(&sums_);
}

/// The stages from `first_stage` on. False as soon as one breaks the bound. `rate` is the last
/// seen.
bool Stepper::transport(StateVector& start, double time, std::size_t first_stage, double& rate) {
  const double step = next_.size / transport_parts();
  for (std::size_t k = 0; k < method_.stages.size(); ++k) {
    const RungeKutta::Stage& stage = method_.stages[k];
    if (k > 0) rhs_.update_velocity(plane(start, stage.in), time + stage.time * step);
    const double seen =
        k < first_stage ? first_stage_rate_ : take_stage(start, stage, step, nullptr);
    rate = std::max(rate, seen);
    if (seen * stage.step * step > 1 - 1e-10) return false;
  }
  return true;
}

/// Leaves the field up to date for the step's result.
bool Stepper::try_step(double& rate, long& iterations) {
  if (!transport(masses_, state_.time, 1, rate)) return false;
  if (diffusion_ != nullptr) {
    // Strang's splitting (LeVeque 2002, section 17.4): half the transport, the diffusion, and the
    // other half.
    {
      const auto timer = rhs_.phases().time(Phase::diffusion);
      iterations = diffusion_->advance(result(), next_.size, middle_);
    }
    const double time = state_.time + next_.size / transport_parts();
    rhs_.set_masses(middle_, time);
    if (!transport(middle_, time, 0, rate)) return false;
  }
  rhs_.update_velocity(result(), next_.end);
  if (forecast_ != nullptr && forecast_->correct()) {
    ++state_.corrected;
    if (!transport(masses_, state_.time, 0, rate)) return false;
    rhs_.update_velocity(result(), next_.end);
  }
  return true;
}

void Stepper::step() {
  const FlushSubnormals flush;
  const std::vector<double> velocities = rhs_.field().node_velocities();
  double rate = 0;
  long iterations = 0;
  for (;; rate = 0) {
    const double longest = allowed_step();
    if (!(problem_.time.end - state_.time <= longest * limits::steps))
      fail_step_collapsed(problem_, rhs_, state_.time, longest);
    if (try_step(rate, iterations)) break;
    // A step that was far too long sees rates that a proper one never meets.
    ++state_.retaken;
    state_.rate = std::min(1.02 * rate, 4 * step_bound_factor() / next_.size);
    rhs_.set_masses(masses_, state_.time);
    begin_step(nullptr);
  }

  measure_change(result(), velocities);
  std::swap(masses_, result());
  if (forecast_ != nullptr) forecast_->remember();
  ++state_.step;
  state_.time = next_.end;
  state_.step_size = next_.size;
  state_.peak_step = std::max(state_.peak_step, next_.size);
  state_.rate = rate;
  state_.peak_rate = std::max(state_.peak_rate, rate);
  state_.linear_iterations = iterations;
  look_ahead();
}

void Stepper::measure_change(const Plane& result, const std::vector<double>& velocities) {
  const auto timer = rhs_.phases().time(Phase::reduce);
  if (problem_.time.steady_tolerance) {
    double sum = 0;
    for_each(mesh_.cells(), [&](int i, int j) { sum += std::abs(result(i, j) - masses_(i, j)); });
    state_.change = mesh_.ranks().sum(sum) / next_.size;
  }
  // Near a minimum the velocity is small, but its answer to the density may still be fast.
  if (problem_.model.flow || diffusion_ != nullptr || problem_.time.method == TimeMethod::picard)
    return;
  std::array<double, 2> largest{};
  for (std::size_t k = 0; k < velocities.size(); ++k) {
    largest[0] = std::max(largest[0], std::abs(rhs_.field().node_velocities()[k] - velocities[k]));
    largest[1] = std::max(
        {largest[1], std::abs(velocities[k]), std::abs(rhs_.field().node_velocities()[k])});
  }
  mesh_.ranks().max(largest);
  // A velocity that has all but died changes by its rounding errors, which mean nothing.
  const bool alive = state_.rate > 1e-6 * state_.peak_rate && state_.rate * next_.size > 1e-9;
  if (alive && std::isnormal(largest[1])) state_.stiffness = largest[0] / largest[1] / next_.size;
}

}  // namespace mirrorflow
