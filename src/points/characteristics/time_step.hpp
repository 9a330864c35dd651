// One Runge–Kutta step, with its estimate of the error. No step depends on an earlier one, so a
// resumed run takes the same steps as an unbroken one.
#pragma once

#include <memory>
#include <vector>

#include "points/characteristics/error_norm.hpp"

namespace mirrorflow {

struct Attempt {
  double error = 0;  ///< in the `ErrorNorm`; infinite if the step failed
  long evaluations = 0;
  long linear_iterations = 0;
};

class TimeStep {
 public:
  virtual ~TimeStep() = default;

  /// The power of the step as which its estimated error goes.
  virtual int error_order() const = 0;
  /// Its quadrature in time: pairs of a fraction of the step and a weight.
  virtual std::vector<std::pair<double, double>> quadrature() const = 0;
  /// How the sets at the end of a step have been evaluated.
  virtual Detail detail() const = 0;

  /// From evaluated sets at `time` to `end`. `to` has the same masses, and ends up evaluated.
  /// All ranks call it.
  virtual Attempt take(const PointSets& from, double time, double end, PointSets& to) = 0;
};

/// Evaluates a set so that a velocity is not finite if some point has left the domain.
void evaluate_stage(Dynamics& dynamics, double time, int index, PointSet& set, Detail detail);

// Both keep references to their arguments.

/// A stabilised pair of order 4, at tight tolerances that of Dormand and Prince, and at kinks and
/// cusps that of Bogacki and Shampine.
std::unique_ptr<TimeStep> explicit_step(Dynamics& dynamics, ErrorNorm& norm);

/// The L-stable ESDIRK pair of order 4 of Kennedy and Carpenter, by Newton's method and GMRES.
std::unique_ptr<TimeStep> implicit_step(Dynamics& dynamics, ErrorNorm& norm);

}  // namespace mirrorflow
