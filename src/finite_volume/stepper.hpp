#pragma once

#include <cmath>
#include <vector>

#include "finite_volume/scheme_choice.hpp"
#include "finite_volume/time_sampler.hpp"

namespace mirrorflow {

/// Advances the masses in time: it has a `Scheme` try steps until one meets the `StepControl`.
/// Between steps it is already one stage ahead. All ranks call every function that is not const.
class Stepper {
 public:
  /// Starts at time zero. `sums` are taken of each state.
  Stepper(const Case& problem, RightHandSide& rhs, MeshEnergy& energy, CellArray masses,
          const StepControl& control, RowSums& sums);

  /// Starts from other masses. A state without a rate gets one. The next step ends by `latest_end`.
  void restart(CellArray masses, const StepperState& state, double latest_end = HUGE_VAL);

  /// Takes one step. If it throws SolverFailure, the masses and the state are still good.
  void step();

  const CellArray& masses() const { return masses_; }
  const StepperState& state() const { return state_; }
  const StepControl& control() const { return control_; }
  const CellArray& cell_masses() const { return scheme().cell_masses(masses_); }
  const SchemeChoice& schemes() const { return schemes_; }
  SchemeChoice& schemes() { return schemes_; }
  /// Whether ‖∂ρ/∂t‖₁ is below time.steady_tolerance, with no sign that it will rise again.
  bool steady() const { return steady_; }

 private:
  Scheme& scheme() const { return schemes_.scheme(state_); }

  void look_ahead();
  void begin_step(RowSums* sums);
  void require_progress() const;
  void shorten(const StepAttempt& attempt, int& failures);
  void accept(const StepAttempt& attempt);
  void measure_steadiness(const CellArray& result);

  const Case& problem_;
  RightHandSide& rhs_;
  StepControl control_;
  SchemeChoice schemes_;
  std::vector<TimeSampler> samplers_;
  RowSums& sums_;

  CellArray masses_;
  StepperState state_;
  bool steady_ = false;
  Step next_;
  double latest_end_ = HUGE_VAL;
};

}  // namespace mirrorflow
