#include "upwind/step_control.hpp"

#include <algorithm>
#include <cmath>

#include "upwind/scheme.hpp"
#include "upwind/time_sampler.hpp"

namespace mirrorflow {
namespace {

/// Without a tolerance, the error in time is kept about as large as that in space, and falls with
/// it. Hancock's step takes the velocity's mean to third order, and so can be longer.
double default_change(const Case& problem) {
  const double cells = std::ranges::max(problem.mesh.cells);
  const double change = (kernel_of(problem) == Kernel::hancock ? 32 : 16) / cells;
  return std::min(change, 0.5) * problem.scheme.cfl / SchemeSettings().cfl;
}

Variation after(const Change& change, Variation variation) {
  const bool growing = change.size > 2 * variation.trough;
  variation.size = change.size;
  variation.peak = growing ? change.size : std::max(variation.peak, change.size);
  variation.trough = growing ? change.size : std::min(variation.trough, change.size);
  return variation;
}

}  // namespace

StepControl::StepControl(const Case& problem)
    : cells_(std::ranges::max(problem.mesh.cells)),
      cfl_(problem.scheme.cfl),
      max_step_(problem.time.max_step.value_or(INFINITY)),
      order_(design_order(problem)),
      same_steps_(problem.time.method == TimeMethod::picard) {
  // As the flow slows, its steps stay within 4 times their shortest. A built-in flow, which may
  // stop and turn, never gets longer ones. A formula in t is sampled instead.
  slowest_share_ = has_formula_in_time(problem) || problem.model.energy.scheduled() ? 0
                   : problem.model.flow || same_steps_                              ? 1
                                                                                    : 0.25;
  const std::optional<double>& tolerance = problem.time.tolerance;
  largest_change_ =
      tolerance ? std::min(std::pow(std::tgamma(order_ + 2) * *tolerance, 1.0 / order_), 0.5)
                : default_change(problem);
  // At most an eighth, so that the two coarser runs of the error estimate have room to double it.
  change_of_formula_ =
      std::min(tolerance ? largest_change_ : 8 * cfl_ / SchemeSettings().cfl / cells_, 0.125);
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

double StepControl::longest_step(const StepperState& state, double step_bound_factor,
                                 double diffusion_rate) const {
  const double transport =
      state.implicit ? 0
                     : std::max(state.rate, slowest_share_ * state.peak_rate) / step_bound_factor;
  // The margin keeps a cell that empties in one step from rounding below zero.
  double longest = (1 - 1e-9) * cfl_ / std::max(transport, diffusion_rate);
  for (const Variation& part : {state.velocity, state.diffusion, state.transport})
    longest = std::min(longest, allowed_change(part) / part.rate);
  return std::min(longest, max_step_);
}

bool StepControl::accepts(const Change& change, double step, Variation& variation) const {
  if (!change.significant || change.rate * step <= 1.5 * allowed_change(after(change, variation)))
    return true;
  // A step that is far too long shows a relative change of about 1, whatever its length.
  variation.rate = std::max(change.rate, 1.5 * allowed_change(variation) / step);
  if (change.rate * step > 0.7) variation.rate = std::max(variation.rate, 2 / step);
  return false;
}

void StepControl::remember(const Change& change, Variation& variation) const {
  if (!change.significant) return;
  variation = after(change, variation);
  variation.rate = std::max(change.rate, variation.rate / (same_steps_ ? 1 : 2));
}

Step next_step(const Case& problem, double time, double longest) {
  const std::vector<double>& times = problem.output.times;
  const auto target = std::upper_bound(times.begin(), times.end(), time);
  if (target == times.end()) return {0, time};
  const double steps = std::ceil((*target - time) / longest * (1 - 1e-10));
  if (steps <= 1) return {*target - time, *target};
  const double size = (*target - time) / steps;
  return {size, time + size};
}

}  // namespace mirrorflow
