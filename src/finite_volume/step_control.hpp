// The length of a step: as long as both the positivity bound and the error in time allow.
//
// A method of order p that follows exp(λt) makes an error of about |λΔt|ᵖ / (p + 1)! in each step,
// relative to that step's own change (Hairer, Nørsett and Wanner 1993, section II.3). So the error
// is controlled by measuring λ, and bounding |λΔt|. The measure is relative, since a change that is
// tiny today may grow into the whole answer.
#pragma once

#include <cmath>

#include "finite_volume/fluxes/step.hpp"
#include "finite_volume/stepper_state.hpp"
#include "input/case.hpp"

namespace mirrorflow {

/// What bounds a scheme's step beside its error.
struct StepBounds {
  double euler_steps = 1;     ///< the step over the transport's longest Euler step
  double rate = 0;            ///< the step is also at most about the inverse of this
  double longest = HUGE_VAL;  ///< and at most this, for a reason that may pass
};

/// What one step showed of a part of the right-hand side.
struct Change {
  double size = 0;  ///< the larger of its sizes before and after
  double rate = 0;  ///< its change in unit time, over that size
  /// False if it is lost in rounding, or in a linear solver's tolerance.
  bool significant = false;
};

struct Changes {
  Change velocity{};
  Change diffusion{};
  Change transport{};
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

  /// Picard's sweeps must all take the same steps, so then no step grows as the run slows.
  bool same_steps() const { return same_steps_; }

  /// The longest step that is likely to keep the positivity bound in every stage.
  double stable_step(const StepperState& state, const StepBounds& bounds) const;
  /// And also to be accurate.
  double longest_step(const StepperState& state, const StepBounds& bounds) const;

  /// Whether a step of this size that showed this change was accurate enough.
  bool is_accurate(const Change& change, double size, const Variation& variation) const;
  /// Whether it was for all parts. Where not, the state takes the measured rate, so that the next
  /// try is shorter.
  bool accepts(const Changes& changes, const Step& step, StepperState& state) const;
  /// After a step that stands.
  void remember(const Changes& changes, const Step& step, StepperState& state) const;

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
  bool same_steps_;
};

/// Divides the time to the next output time evenly, so that no step is a sliver.
Step next_step(const Case& problem, double time, double longest);

}  // namespace mirrorflow
