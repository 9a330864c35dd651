#include "upwind/step_control.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {

double longest_step(const Case& problem, const StepperState& state, double step_bound_factor,
                    double diffusion_rate) {
  // As the flow slows, the transport's bound alone would let the step outgrow the time scale of the
  // flow, and its error would no longer fall with the cells' size. A prescribed flow may stop and
  // turn, so it never gets longer steps, and Picard's iterations must all take the same ones.
  const bool fixed = problem.model.flow || problem.time.method == TimeMethod::picard;
  const double transport =
      std::max(state.rate, state.peak_rate / (fixed ? 1 : 4)) / step_bound_factor;
  const double fastest = std::max({transport, diffusion_rate, 4 * state.stiffness});
  // The margin keeps a cell that empties in one step from rounding below zero.
  const double longest = (1 - 1e-9) * problem.scheme.cfl / fastest;
  return std::min(longest, problem.time.max_step.value_or(longest));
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
