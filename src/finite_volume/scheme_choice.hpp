// Which scheme takes a case's steps.
#pragma once

#include <optional>

#include "finite_volume/fokker_planck.hpp"
#include "finite_volume/mesh_energy.hpp"
#include "finite_volume/steady_state.hpp"
#include "finite_volume/upwind_stages.hpp"

namespace mirrorflow {

Kernel kernel_of(const Case& problem);
RungeKutta stages_of(const Case& problem);

/// The bound on |λΔt| for a case without time.tolerance.
double default_change(const Case& problem);

/// The schemes that a case may use, and all that depends on which of them runs. With noise the
/// choice is made anew for each state. All ranks call every function that is not const.
class SchemeChoice {
 public:
  SchemeChoice(const Case& problem, RightHandSide& rhs, MeshEnergy& energy,
               const StepControl& control);

  Scheme& scheme(const StepperState& state) const {
    return state.implicit ? *implicit_ : *explicit_;
  }
  /// For new masses. A state without a rate gets the largest at so many times of the run.
  void restart(CellArray& masses, StepperState& state, int rate_samples);
  /// After a try that does not stand.
  void go_back(const CellArray& masses, double time);
  /// Chooses for the next step. True if the scheme changes, and with it what the state has measured
  /// of the last steps.
  bool choose(const CellArray& masses, StepperState& state);
  /// Whether the choice needs the state's `change`.
  bool needs_change() const { return diffusion_ != nullptr; }

  /// The steps on point values do without the velocity. This computes it for the present state.
  void update_velocity(double time);
  /// For a case with a temperature. Throws SolverFailure.
  SteadyState steady_state(const CellArray& start, double time);
  /// Null without a temperature.
  const Conductances* conductances() const;
  /// Whether the steps so far have no error in time but that of their series.
  bool exact(const StepperState& state) const {
    return equation_ && equation_->constant() && state.pace.implicit_steps == 0;
  }
  /// The steps of each kind, by their names in the summary. None without a temperature.
  std::vector<std::pair<const char*, long>> diffusion_steps(const StepperState& state) const;

 private:
  bool drift_is_implicit(const StepperState& state) const;

  const Case& problem_;
  RightHandSide& rhs_;
  MeshEnergy& energy_;
  const StepControl& control_;
  std::unique_ptr<Diffusion> diffusion_;    // with a temperature at order 1 or 2
  std::unique_ptr<FokkerPlanck> equation_;  // and at order 4
  std::optional<UpwindStages> stages_;
  std::unique_ptr<Scheme> explicit_;  // in which the upwind fluxes carry the drift
  std::unique_ptr<Scheme> implicit_;  // in which the fitted fluxes do
};

}  // namespace mirrorflow
