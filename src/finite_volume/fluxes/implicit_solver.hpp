#pragma once

#include <memory>
#include <optional>
#include <string>

#include "finite_volume/fluxes/cell_energy.hpp"
#include "finite_volume/fluxes/fitted_fluxes.hpp"

namespace mirrorflow {

/// Solves m = m₀ + Δt f(m), where f is the net inflow by the fitted fluxes, by Newton's method in
/// PETSc's SNES. The Jacobian is applied without a matrix, since Φ couples all cells. Its part with
/// Φ held fixed is sparse, and is the preconditioner's matrix.
///
/// A solve is judged by its true residual, whatever PETSc's options say, or under a factorisation
/// by Newton's last correction. All ranks call it.
class ImplicitSolver {
 public:
  /// It sets the fluxes as it needs them. If it
  /// `may_factorise`, a small matrix is its own preconditioner.
  ImplicitSolver(FittedFluxes& fluxes, CellEnergy& energy, bool may_factorise);
  ~ImplicitSolver();

  struct Failure {
    double residual = 0;   ///< the true one, relative to the masses
    std::string reason{};  ///< PETSc's, for the end of the last linear solve
  };
  struct Outcome {
    long iterations = 0;  ///< of the linear solver
    std::optional<Failure> failure{};
  };
  /// `masses` holds a guess. The energy's time must be set. Without `drift`, Φ counts as zero.
  Outcome solve(const CellArray& start, double step, bool drift, CellArray& masses);
  /// The next solve keeps nothing from the earlier ones.
  void renew();

 private:
  struct System;
  std::unique_ptr<System> system_;
};

}  // namespace mirrorflow
