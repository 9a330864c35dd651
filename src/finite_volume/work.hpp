// What a run on the mesh costs, in seconds of a nominal core. The figures are made of counts alone,
// so they are the same on any machine and on any ranks.
#pragma once

#include "finite_volume/stepper_state.hpp"
#include "finite_volume/velocity/plan.hpp"

namespace mirrorflow {

/// Of finding the part of Φ that depends on the density, or its gradient, once.
double coupling_seconds(const Case& problem, const FieldReport& field);

/// Of the parts of a step on point values, with so many kinds of links.
struct PointCosts {
  PointCosts(const Case& problem, const FieldReport& field, int kinds);

  double product;     ///< of the fluxes with a density
  double evaluation;  ///< of the fluxes for new masses
  double step;        ///< whatever its kind
  double implicit_step;
};

/// Of the set-up and of all the steps up to this state.
double run_seconds(const Case& problem, const FieldReport& field, const StepperState& state);

}  // namespace mirrorflow
