// Which scheme takes a case's steps.
#pragma once

#include <optional>

#include "finite_volume/fokker_planck.hpp"
#include "finite_volume/mesh_energy.hpp"
#include "finite_volume/upwind_stages.hpp"

namespace mirrorflow {

Kernel kernel_of(const Case& problem);
RungeKutta stages_of(const Case& problem);
int design_order(const Case& problem);

/// The schemes that a case may use. With noise the choice is made anew for each state.
class SchemeChoice {
 public:
  SchemeChoice(const Case& problem, RightHandSide& rhs, MeshEnergy& energy,
               const StepControl& control);

  Scheme& scheme(const StepperState& state) const {
    return state.implicit ? *implicit_ : *explicit_;
  }
  /// Chooses for the next step. True if the scheme changes, and with it what the state has measured
  /// of the last steps. All ranks call it.
  bool choose(const CellArray& masses, StepperState& state);

  /// Null but with a temperature at order 4.
  FokkerPlanck* equation() const { return equation_.get(); }
  /// Null but with a temperature at a lower order.
  Diffusion* diffusion() const { return diffusion_.get(); }
  /// Of the masses for which the last choice was made.
  const Diffusion::Activity& activity() const { return activity_; }

 private:
  bool drift_is_implicit(const StepperState& state) const;

  const Case& problem_;
  const MeshEnergy& energy_;
  const StepControl& control_;
  std::unique_ptr<Diffusion> diffusion_;
  std::unique_ptr<FokkerPlanck> equation_;
  std::optional<UpwindStages> stages_;
  std::unique_ptr<Scheme> explicit_;  // in which the upwind fluxes carry the drift
  std::unique_ptr<Scheme> implicit_;  // in which the fitted fluxes do
  Diffusion::Activity activity_;
};

}  // namespace mirrorflow
