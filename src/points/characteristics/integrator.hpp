// The control of the step's size, and the choice between explicit and implicit steps.
#pragma once

#include <cmath>
#include <memory>

#include "points/characteristics/langevin_step.hpp"

namespace mirrorflow {

/// With the sets, all that the next step depends on.
struct IntegratorState {
  double time = 0;
  long step = 0;
  double step_size = 0;        ///< of the step that led here
  long linear_iterations = 0;  ///< likewise
  bool was_implicit = false;   ///< likewise
  double proposed_step = 0;
  double first_step = 0;  ///< that was tried, which is about a tenth of the flow's time
  double previous_error = 1;
  ErrorNorm::Sizes peaks{};

  // The two kinds of step compete in the time that they gain for each evaluation of the velocity.
  bool implicit = false;
  double other_step = 0;     ///< the last that the other kind proposed
  double explicit_pace = 0;  ///< the time for each evaluation, as it last was
  double credit = 0;         ///< the evaluations that implicit steps may still lose
  double patience = 750;     ///< doubles after each trial of implicit steps that fails
  double until_switch = 0;   ///< the evaluations before the other kind may get a trial

  // With noise, a step is one of the 2^level equal pieces of a span between two times at which a
  // step must end. So runs with other tolerances follow the same Brownian paths.
  double span_start = 0;
  double span_end = 0;
  int level = 0;
  std::uint64_t pieces_done = 0;

  long evaluations = 0;
  long retaken = 0;
  long implicit_steps = 0;
  double seconds = 0;  ///< that a nominal core would have taken for it all
};

/// All ranks call every function but the accessors.
class PointIntegrator {
 public:
  /// Keeps a reference to the dynamics.
  PointIntegrator(Dynamics& dynamics, double tolerance);

  /// Evaluates the sets. False if a velocity is not finite.
  bool restart(PointSets sets, const IntegratorState& state = {});

  /// Takes one step, which neither passes `stop` nor is longer than `longest`. Throws
  /// SolverFailure, with the state as it was.
  void advance(double stop, double longest = HUGE_VAL);
  /// Takes the last step again, so that it ends at an earlier time.
  void shorten_step(double time);

  /// Frees the stages of a step, for work that needs their memory. The next step makes them anew.
  void release_stages();
  /// Frees all but the present sets. It can still advance.
  void release();

  /// Sets the length and the kind of the next step to be tried.
  void propose(double step, bool implicit);
  void set_tolerance(double tolerance) { norm_.set_tolerance(tolerance); }
  /// Keeps it to explicit steps.
  void stay_explicit() { may_switch_ = false; }

  const PointSets& sets() const { return now_; }
  /// Before the last step, if this integrator took it and has tried none since.
  const PointSets& previous_sets() const { return other_; }
  const IntegratorState& state() const { return state_; }

 private:
  TimeStep& stepper(bool implicit);
  void advance_with_noise(double stop, double longest);
  double first_step(double span);
  bool needs_exact_jacobian(double step, const IntegratorState& state) const;
  double error_between_stages(const TimeStep& method, double end) const;
  void accept(double end, const Attempt& attempt, bool implicit);
  void compete(const Attempt& attempt, double gain, bool exact, IntegratorState& state) const;

  Dynamics& dynamics_;
  ErrorNorm norm_;
  // Each is made when it is first needed.
  std::unique_ptr<TimeStep> explicit_;
  std::unique_ptr<TimeStep> implicit_;
  std::optional<LangevinStep> langevin_;
  bool may_switch_ = true;
  double direct_cost_;  // of an evaluation, over that of one that may use a lattice
  PointSets now_;
  PointSets other_;  // the end of a step that is being tried, and then the start of the one taken
  IntegratorState state_;
  double previous_time_ = 0;
};

}  // namespace mirrorflow
