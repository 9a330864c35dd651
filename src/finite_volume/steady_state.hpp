#pragma once

#include "finite_volume/fluxes/implicit_step.hpp"
#include "finite_volume/fokker_planck.hpp"

namespace mirrorflow {

struct SteadyState {
  CellArray masses;
  long iterations = 0;  ///< of the linear solver
  double error = 0;     ///< the last correction, in L1
};

// All ranks call these, with the energy's time set. They throw SolverFailure.

/// The local minimum of the free energy that a descent from `start` reaches, where ρ ∝
/// exp(−Φ[ρ]/τ).
SteadyState minimise_free_energy(const Mesh& mesh, const CellArray& volumes, CellEnergy& energy,
                                 const CellArray& start);
/// The same for point masses.
SteadyState minimise_free_energy(FokkerPlanck& equation, double time, const CellArray& start);

/// For a tilted potential, whose steady state carries a current and minimises nothing: backward
/// Euler steps of growing length (Kelley and Keyes 1998). `turnover` is the sum of the start's
/// gross flows.
SteadyState continue_to_rest(const Mesh& mesh, ImplicitStep& steps, double turnover, double time,
                             const CellArray& start);

}  // namespace mirrorflow
