#include "finite_volume/step_control.hpp"

#include <algorithm>
#include <cmath>

#include "finite_volume/scheme_choice.hpp"
#include "finite_volume/time_sampler.hpp"
#include "model/terms.hpp"

namespace mirrorflow {
namespace {

Variation after(const Change& change, Variation variation) {
  const bool growing = change.size > 2 * variation.trough;
  variation.size = change.size;
  variation.peak = growing ? change.size : std::max(variation.peak, change.size);
  variation.trough = growing ? change.size : std::min(variation.trough, change.size);
  return variation;
}

/// The velocity of a sweep may pass through zero, where no relative change is small, and all later
/// steps would stay as short as they were there. So a change counts against at least a tenth of the
/// transport's peak.
std::array<std::pair<Change, Variation&>, 3> parts_of(Changes changes, bool same_steps,
                                                      StepperState& state) {
  const double weight = same_steps ? std::min(1.0, 10 * state.rate / state.peak_rate) : 1;
  changes.velocity.rate *= weight;
  changes.transport.rate *= weight;
  return {{{changes.velocity, state.velocity},
           {changes.diffusion, state.diffusion},
           {changes.transport, state.transport}}};
}

}  // namespace

StepControl::StepControl(const Case& problem)
    : cells_(std::ranges::max(problem.mesh.cells)),
      cfl_(problem.scheme.cfl),
      max_step_(problem.steps.max_step.value_or(INFINITY)),
      order_(problem.scheme.order),
      same_steps_(problem.steps.method == TimeMethod::picard) {
  // As the flow slows, its steps stay within 4 times their shortest. A built-in flow, which may
  // stop and turn, never gets longer ones. A formula in t is sampled instead.
  const Model& model = problem.model();
  const bool may_turn = is_pure_transport(model) || (model.flow && !model.flow->steady());
  slowest_share_ = has_formula_in_time(problem) || model.energy.scheduled() ? 0
                   : may_turn || same_steps_                                ? 1
                                                                            : 0.25;
  const std::optional<double>& tolerance = problem.steps.tolerance;
  largest_change_ =
      tolerance ? std::min(std::pow(std::tgamma(order_ + 2) * *tolerance, 1.0 / order_), 0.5)
                : default_change(problem);
  // At most an eighth, so that the two coarser runs of the error estimate have room to double it.
  change_of_formula_ =
      std::min(tolerance ? largest_change_ : 8 * cfl_ / SchemeSettings().cfl / cells_, 0.125);
  if (holds_point_values(problem)) change_of_formula_ = std::min(largest_change_, 0.25);
}

StepControl StepControl::coarsened(const Case& coarse) const {
  StepControl control(coarse);
  control.largest_change_ = std::min(largest_change_ * cells_ / control.cells_, 1.0);
  control.change_of_formula_ = change_of_formula_ * cells_ / control.cells_;
  return control;
}

double StepControl::tolerance() const {
  return std::pow(largest_change_, order_) / std::tgamma(order_ + 2);
}

/// As a part dies away its steps may grow, each with the same error as at its peak. They grow only
/// so far that an instability behind it is still followed.
double StepControl::allowed_change(const Variation& variation) const {
  if (same_steps_ || !(variation.size > 0)) return largest_change_;
  const double relaxed = largest_change_ * std::pow(variation.peak / variation.size, 1.0 / order_);
  return std::min(relaxed, std::max(largest_change_, 0.6 * std::sqrt(largest_change_)));
}

double StepControl::stable_step(const StepperState& state, const StepBounds& bounds) const {
  const double transport = std::max(state.rate, slowest_share_ * state.peak_rate);
  // The margin keeps a cell that empties in one step from rounding below zero.
  return std::min((1 - 1e-9) * cfl_ / std::max(transport / bounds.euler_steps, bounds.rate),
                  max_step_);
}

double StepControl::longest_step(const StepperState& state, const StepBounds& bounds) const {
  double longest = std::min(stable_step(state, bounds), bounds.longest);
  for (const Variation& part : {state.velocity, state.diffusion, state.transport})
    longest = std::min(longest, allowed_change(part) / part.rate);
  return longest;
}

bool StepControl::is_accurate(const Change& change, double size, const Variation& variation) const {
  return !change.significant ||
         change.rate * size <= 1.5 * allowed_change(after(change, variation));
}

bool StepControl::accepts(const Changes& changes, const Step& step, StepperState& state) const {
  bool accurate = true;
  for (const auto& [change, variation] : parts_of(changes, same_steps_, state)) {
    if (step.crosses_jump || is_accurate(change, step.size, variation)) continue;
    accurate = false;
    variation.rate = std::max(change.rate, 1.5 * allowed_change(variation) / step.size);
    // A step that is far too long shows a relative change of about 1, whatever its length.
    if (change.rate * step.size > 0.7) variation.rate = std::max(variation.rate, 2 / step.size);
  }
  return accurate;
}

void StepControl::remember(const Changes& changes, const Step& step, StepperState& state) const {
  const double decay = same_steps_ ? 1 : 0.5;
  for (const auto& [change, variation] : parts_of(changes, same_steps_, state)) {
    if (change.significant && !step.crosses_jump) {
      variation = after(change, variation);
      variation.rate = std::max(change.rate, decay * variation.rate);
    }
    // Unlike the velocity, the other parts are stable at any step once they have come to rest.
    // With a formula in t its steps grow too, or those of a pulse would outlast it.
    if (!change.significant && (&variation != &state.velocity || slowest_share_ == 0))
      variation.rate *= decay;
  }
}

Step next_step(const Case& problem, double time, double longest) {
  const std::vector<double>& times = problem.times().outputs;
  const auto target = std::upper_bound(times.begin(), times.end(), time);
  if (target == times.end()) return {time, 0, time};
  const double steps = std::ceil((*target - time) / longest * (1 - 1e-10));
  if (steps <= 1) return {time, *target - time, *target};
  const double size = (*target - time) / steps;
  return {time, size, time + size};
}

}  // namespace mirrorflow
