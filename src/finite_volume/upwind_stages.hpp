#pragma once

#include <vector>

#include "finite_volume/fluxes/runge_kutta.hpp"
#include "finite_volume/right_hand_side.hpp"
#include "finite_volume/scheme.hpp"

namespace mirrorflow {

/// The transport over a `Step` by a Runge–Kutta method, and the measures of its error, from which
/// the schemes are made. All ranks call every function but the accessors.
class UpwindStages {
 public:
  UpwindStages(const Case& problem, RightHandSide& rhs);

  /// From now on the stages take the velocity from the forecast.
  void use(Forecast& forecast) { forecast_ = &forecast; }

  /// Takes the first stage, and returns its rate.
  double begin(CellArray& masses, const Step& step, RowSums* sums);
  /// Takes the others, which raise `rate`. False as soon as one goes beyond `stretch` times the
  /// positivity bound, or beyond the bound itself and leaves a negative mass.
  bool finish(CellArray& masses, const Step& step, double& rate, double stretch = 1);
  /// Takes them all.
  bool take(CellArray& masses, const Step& step, double& rate) {
    begin(masses, step, nullptr);
    return finish(masses, step, rate);
  }
  /// Of the last stage that was taken.
  const Outflow& outflow() const { return outflow_; }
  CellArray& result() { return work_[method_.stages.back().result.out - 1]; }

  /// The whole step over its longest Euler step.
  double step_bound_factor() const { return method_.step_bound_factor; }
  RightHandSide& rhs() const { return rhs_; }

  /// Notes how the velocity has moved in the time `duration`, within a step of the given size.
  /// A movement by less than `noise`, in cells crossed, does not count.
  void note_velocity_change(const RightHandSide::Movement& movement, double duration, double size,
                            double noise, const StepperState& state, StepAttempt& attempt) const;
  /// Over all ranks.
  RightHandSide::Movement movement() const;

  // A given time.tolerance also bounds the change of the transport itself.
  bool measures_transport() const { return problem_.steps.tolerance.has_value(); }
  /// Right after `begin`.
  void keep_first_stage(const CellArray& masses);
  /// Compares the Euler step from these masses with that from the last ones, in L1.
  void note_transport_change(CellArray& masses, const Step& part, double size,
                             StepAttempt& attempt);

 private:
  /// Array 0 of the Runge–Kutta method is the one that it starts from.
  CellArray& array(CellArray& start, int index) { return index == 0 ? start : work_[index - 1]; }
  ConstView source_at(double time) const;
  void take_stage(CellArray& start, std::size_t index, const Step& step, RowSums* sums);

  const Case& problem_;
  RightHandSide& rhs_;
  RungeKutta method_;
  Forecast* forecast_ = nullptr;
  std::vector<CellArray> work_;
  std::array<CellArray, 2> increments_;  // the Euler step from a state, and from the one before
  Outflow outflow_;
};

}  // namespace mirrorflow
