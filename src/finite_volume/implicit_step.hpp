#pragma once

#include "finite_volume/fluxes/implicit_solver.hpp"
#include "finite_volume/fokker_planck.hpp"
#include "finite_volume/step_control.hpp"

namespace mirrorflow {

/// The L-stable SDIRK method of order 4 of Hairer and Wanner (1996, table IV.6.5), on the fluxes of
/// order 4. All ranks call every function but the accessor.
class ImplicitStep {
 public:
  explicit ImplicitStep(FokkerPlanck& equation);

  struct Outcome : ImplicitSolver::Outcome {
    double error = 0;  ///< the gap in L1 to the embedded method of order 3
  };
  Outcome take(const CellArray& masses, const Step& step, CellArray& result);
  Outcome backward_euler(const CellArray& masses, const Step& step, CellArray& result);

  PointFluxes& fluxes() { return *fluxes_; }

 private:
  bool solve(double time, double size, CellArray& masses, Outcome& outcome);
  void keep_total(const CellArray& masses, CellArray& result) const;

  FokkerPlanck& equation_;
  const Mesh& mesh_;
  std::unique_ptr<PointFluxes> fluxes_;
  ImplicitSolver solver_;
  CellArray start_;
  CellArray embedded_;
  std::array<CellArray, 5> changes_;  // each stage's slope, times the step
};

}  // namespace mirrorflow
