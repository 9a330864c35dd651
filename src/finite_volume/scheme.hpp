// What the stepper asks of a way to take a step. Each scheme has a file of its own.
#pragma once

#include <memory>
#include <string>

#include "finite_volume/fluxes/diffusion.hpp"
#include "finite_volume/step_control.hpp"

namespace mirrorflow {

class FokkerPlanck;
class RowSums;
class UpwindStages;

/// What one try at a step has shown.
struct StepAttempt {
  CellArray* result = nullptr;  ///< null if there is none. The stepper swaps it with the masses
  double rate = 0;              ///< the transport's largest
  Changes changes{};
  long linear_iterations = 0;
  bool corrected = false;    ///< whether a forecast of the velocity had to be corrected
  bool first_order = false;  ///< whether the diffusion fell back on backward Euler
  std::optional<ImplicitSolver::Failure> failure{};
  bool nonlinear = false;  ///< whether the solver is Newton's method, which a shorter step may help
  bool shortened = false;  ///< whether there is no result, and the scheme has shortened its bounds
};

/// A state's diagnostics need its velocity at every cell, and so does the first stage of the next
/// step. One pass over the mesh does both, so a step comes in two parts. All ranks call them. A
/// scheme that needs the velocity finds it up to date for the masses.
class Scheme {
 public:
  virtual ~Scheme() = default;

  /// For new masses.
  virtual void restart(const CellArray& /*masses*/, const StepperState& /*state*/) {}
  virtual StepBounds bounds() const = 0;
  /// Takes the first stage, and the `sums` of the masses unless they are null. Returns the rate.
  virtual double begin(CellArray& masses, const Step& step, RowSums* sums) = 0;
  /// Takes the rest, after which the velocity is up to date for the result.
  virtual StepAttempt finish(CellArray& masses, const Step& step, const StepperState& state) = 0;
  /// After a step that stands, with its result.
  virtual void accept(const CellArray& /*masses*/, const Step& /*step*/) {}
  /// Adds what a `restart` needs to repeat the next step.
  virtual void record(StepperState& /*state*/) const {}
  /// The cells' share of the masses whose sums were last taken, with their ghosts filled.
  virtual const CellArray& cell_masses(const CellArray& masses) const { return masses; }
};

std::unique_ptr<Scheme> runge_kutta_scheme(UpwindStages& stages, bool stretches);
std::unique_ptr<Scheme> hancock_scheme(UpwindStages& stages);
std::unique_ptr<Scheme> point_scheme(FokkerPlanck& equation, const StepControl& control);
std::unique_ptr<Scheme> split_scheme(UpwindStages& stages, Diffusion& diffusion,
                                     const StepControl& control);
std::unique_ptr<Scheme> implicit_scheme(UpwindStages& stages, Diffusion& diffusion,
                                        const StepControl& control);

/// The implicit part of the last two, with or without the drift. False if there is no result.
bool diffuse(Diffusion& diffusion, const StepControl& control, const Step& step,
             const StepperState& state, const CellArray& start, CellArray& end,
             StepAttempt& attempt);

}  // namespace mirrorflow
