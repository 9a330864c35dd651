#pragma once

#include <petscmat.h>

#include "core/petsc.hpp"
#include "finite_volume/fluxes/fitted_fluxes.hpp"

namespace mirrorflow {

/// The matrix of ρ ↦ m − Δt f(m) with Φ held fixed, numbered as a `CellArray` is. Its columns are
/// scaled by the Gibbs state, which makes it symmetric, and makes the errors that multigrid cannot
/// smooth nearly constant, as it assumes. All ranks call every function but the accessors.
class PreconditionerMatrix {
 public:
  PreconditionerMatrix(const Mesh& mesh, const Conductances& conductances);

  /// Unless `always`, the matrix, and with it the multigrid hierarchy, is kept while the step and Φ
  /// change little. `for_masses` scales the columns by the volumes instead.
  void update(const FittedFluxes& fluxes, const CellArray& potential, double temperature,
              double step, bool always, bool for_masses);

  Mat get() const { return matrix_; }
  const CellArray& scales() const { return scales_; }

 private:
  void assemble(const FittedFluxes& fluxes, double step);

  const Mesh& mesh_;
  Owned<Mat, MatDestroy> matrix_;
  std::vector<PetscInt> idle_rows_;
  CellArray numbers_;  // of the cells' rows
  CellArray scales_;
  CellArray heights_;  // Φ/τ above its least value, when it was assembled
  double step_ = 0;
  double temperature_ = 0;
};

}  // namespace mirrorflow
