// The length of a step: as long as both the positivity bound and the error in time allow.
//
// A method of order p that follows exp(λt) makes an error of about |λΔt|ᵖ / (p + 1)! in each step,
// relative to that step's own change (Hairer, Nørsett and Wanner 1993, section II.3). So the error
// is controlled by measuring λ, and bounding |λΔt|. The measure is relative, since a change that is
// tiny today may grow into the whole answer.
#pragma once

#include "case/case.hpp"
#include "upwind/stepper_state.hpp"

namespace mirrorflow {

struct Step {
  double size = 0;
  double end = 0;  ///< the time after it: exactly an output time, if it reaches one
};

/// What one step showed of a part of the right-hand side.
struct Change {
  double size = 0;  ///< the larger of its sizes before and after
  double rate = 0;  ///< its change in unit time, over that size
  /// False if it is lost in rounding, or in a linear solver's tolerance.
  bool significant = false;
};

class StepControl {
 public:
  explicit StepControl(const Case& problem);
  /// For the same case on fewer cells: the steps that the error allows grow with the cells' width.
  StepControl coarsened(const Case& coarse) const;

  /// The bound on |λΔt|.
  double largest_change() const { return largest_change_; }
  /// The time.tolerance that gives it.
  double tolerance() const;
  /// The bound on the relative change in a step of a formula in t.
  double change_of_formula() const { return change_of_formula_; }

  /// The longest step that is likely to keep the positivity bound in every stage, and to be
  /// accurate. `step_bound_factor` is the whole step over the transport's longest Euler step. The
  /// step is also at most about 1 / `diffusion_rate`. An implicit step has no positivity bound.
  double longest_step(const StepperState& state, double step_bound_factor,
                      double diffusion_rate) const;

  /// Whether a step that showed this change was accurate enough. If not, the variation takes the
  /// measured rate, so that the next try is shorter.
  bool accepts(const Change& change, double step, Variation& variation) const;
  /// After a step that stands.
  void remember(const Change& change, Variation& variation) const;

  /// The bound on |λΔt| for one part.
  double allowed_change(const Variation& variation) const;

 private:
  int cells_;  // along the longer side
  double cfl_;
  double max_step_;
  double slowest_share_;  // of the transport's peak rate, below which its rate counts as that
  int order_;
  double largest_change_;
  double change_of_formula_;
  bool same_steps_;  // Picard's iterations must all take the same ones
};

/// Divides the time to the next output time evenly, so that no step is a sliver.
Step next_step(const Case& problem, double time, double longest);

}  // namespace mirrorflow
