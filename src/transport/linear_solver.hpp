#pragma once

#include <petscksp.h>

#include "core/communicator.hpp"
#include "core/petsc.hpp"

namespace mirrorflow {

/// PETSc's KSP, judged by the true residual and not by its own report, since options can make it
/// stop early or not iterate at all. All ranks call every function.
class LinearSolver {
 public:
  /// `model` is any vector of the right layout.
  LinearSolver(const Communicator& ranks, Vec model);

  void set_matrix(Mat matrix, bool keep_preconditioner);

  /// Improves x until A x = b, and returns the iterations. Throws SolverFailure if it cannot.
  long solve(Vec b, Vec x);

  /// ‖b − A x‖₂ after the last solve.
  double residual() const { return residual_norm_; }

 private:
  void measure_residual(Vec b, Vec x);

  Owned<KSP, KSPDestroy> ksp_;
  Mat matrix_ = nullptr;
  Owned<Vec, VecDestroy> residual_;
  Owned<Vec, VecDestroy> work_;
  bool takes_guess_ = true;
  double residual_norm_ = 0;
};

}  // namespace mirrorflow
