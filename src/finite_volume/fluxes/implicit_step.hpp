#pragma once

#include <vector>

#include "finite_volume/fluxes/implicit_solver.hpp"
#include "finite_volume/fluxes/step.hpp"

namespace mirrorflow {

/// L-stable, singly diagonally implicit Runge–Kutta steps of some fitted fluxes, which keep the
/// total mass. Without `drift`, Φ counts as zero. All ranks call every function.
class ImplicitStep {
 public:
  /// At order 2 it is the method of Alexander (1977), and at
  /// order 4 that of Hairer and Wanner (1996, table IV.6.5).
  ImplicitStep(FittedFluxes& fluxes, CellEnergy& energy);

  struct Outcome : ImplicitSolver::Outcome {
    double error = 0;  ///< at order 4, the gap in L1 to the embedded method of order 3
  };
  Outcome take(const CellArray& masses, const Step& step, bool drift, CellArray& result);
  Outcome backward_euler(const CellArray& masses, const Step& step, bool drift, CellArray& result);

  /// Of the last two stages: the larger ‖∂ρ/∂t‖₁, and its change in unit time over that.
  std::array<double, 2> speed_and_variation(const Step& step) const;

 private:
  struct Tableau;
  Outcome take(const Tableau& method, const CellArray& masses, const Step& step, bool drift,
               CellArray& result);
  void add_changes(const CellArray& masses, const std::vector<double>& weights);

  const Mesh& mesh_;
  CellEnergy& energy_;
  int order_;
  const Tableau& method_;
  ImplicitSolver solver_;
  CellArray start_;  // of a stage
  CellArray embedded_;
  std::vector<CellArray> changes_;  // each stage's slope, times the step
};

}  // namespace mirrorflow
