// How a case's transport advances in time.
#pragma once

#include "case/case.hpp"
#include "transport/runge_kutta.hpp"
#include "transport/stage.hpp"

namespace mirrorflow {

inline Kernel kernel_of(const Case& problem) {
  if (problem.scheme.order == 1) return Kernel::first_order;
  if (problem.scheme.order == 4) return Kernel::fourth_order;
  // Hancock's step needs a forecast of the velocity. There is none for a convolution, which lives
  // on the mesh, for a schedule, or for the half steps around the diffusion, between which the
  // velocity jumps.
  const Energy& energy = problem.model.energy;
  const bool foreseeable = !energy.interaction && energy.temperature == 0 && !energy.scheduled();
  // Koren's face values are not those of one line through the cell.
  const bool suits = foreseeable && problem.scheme.limiter != Limiter::koren;
  return suits && problem.scheme.integrator == Integrator::automatic ? Kernel::hancock
                                                                     : Kernel::second_order;
}

/// The diffusion and its splitting are of order 2.
inline int design_order(const Case& problem) {
  return problem.model.energy.temperature > 0 && problem.scheme.order > 2 ? 2
                                                                          : problem.scheme.order;
}

inline RungeKutta stages_of(const Case& problem) {
  return runge_kutta(kernel_of(problem) == Kernel::hancock ? 1 : problem.scheme.order);
}

}  // namespace mirrorflow
