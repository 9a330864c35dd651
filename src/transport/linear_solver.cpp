#include "transport/linear_solver.hpp"

#include <fmt/format.h>

#include <limits>
#include <string_view>

#include "core/failure.hpp"

namespace mirrorflow {
namespace {

/// The solver aims at a tenth of it.
constexpr double tolerance = 1e-11;
constexpr int most_solves = 12;

}  // namespace

LinearSolver::LinearSolver(const Communicator& ranks, Vec model) {
  for (auto* vector : {&residual_, &work_}) check(VecDuplicate(model, vector->out()));
  check(KSPCreate(ranks.handle(), ksp_.out()));
  check(KSPSetType(ksp_, KSPGMRES));
  check(KSPSetTolerances(ksp_, tolerance / 10, 1e-300, PETSC_DEFAULT, 200));
  PC preconditioner = nullptr;
  check(KSPGetPC(ksp_, &preconditioner));
#ifdef PETSC_HAVE_HYPRE
  check(PCSetType(preconditioner, PCHYPRE));
#else
  check(PCSetType(preconditioner, PCGAMG));
#endif
  check(KSPSetFromOptions(ksp_));
  KSPType type = nullptr;
  check(KSPGetType(ksp_, &type));
  takes_guess_ = std::string_view(type) != KSPPREONLY;
  PetscBool side_given = PETSC_FALSE;
  check(PetscOptionsHasName(nullptr, nullptr, "-ksp_pc_side", &side_given));
  // From the right, GMRES's own residual is the true one. Other methods keep their own side.
  if (std::string_view(type) == KSPGMRES && side_given == PETSC_FALSE)
    check(KSPSetPCSide(ksp_, PC_RIGHT));
}

void LinearSolver::set_matrix(Mat matrix, bool keep_preconditioner) {
  matrix_ = matrix;
  // Without iterations around it, the preconditioner must be that of this very matrix.
  check(KSPSetReusePreconditioner(ksp_,
                                  keep_preconditioner && takes_guess_ ? PETSC_TRUE : PETSC_FALSE));
  check(KSPSetOperators(ksp_, matrix, matrix));
}

void LinearSolver::measure_residual(Vec b, Vec x) {
  check(MatMult(matrix_, x, residual_));
  check(VecAYPX(residual_, -1, b));
  check(VecNorm(residual_, NORM_2, &residual_norm_));
}

/// Any further solves are iterative refinement (Golub and Van Loan 2013, section 3.5.3).
long LinearSolver::solve(Vec b, Vec x) {
  double size = 0;
  check(VecNorm(b, NORM_2, &size));
  long iterations = 0;
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  double before = std::numeric_limits<double>::infinity();
  for (int solves = 0; solves < most_solves; ++solves) {
    const bool first = solves == 0;
    check(KSPSetInitialGuessNonzero(ksp_, first && takes_guess_ ? PETSC_TRUE : PETSC_FALSE));
    check(first ? KSPSolve(ksp_, b, x) : KSPSolve(ksp_, residual_, work_));
    if (!first) check(VecAXPY(x, 1, work_));
    PetscInt count = 0;
    check(KSPGetIterationNumber(ksp_, &count));
    check(KSPGetConvergedReason(ksp_, &reason));
    iterations += count;
    measure_residual(b, x);
    if (residual_norm_ <= tolerance * size) return iterations;

    // In a long step the terms of A x are far larger than b, and their rounding errors remain.
    double terms = 0;
    check(MatGetDiagonal(matrix_, work_));
    check(VecPointwiseMult(work_, work_, x));
    check(VecNorm(work_, NORM_2, &terms));
    if (residual_norm_ <= std::min(1e-14 * terms, 1e-7 * size)) return iterations;
    // A limit on the iterations is the user's to set, and is kept.
    if (!(residual_norm_ < before / 2) || reason == KSP_DIVERGED_ITS) break;
    before = residual_norm_;
  }
  throw SolverFailure(fmt::format(
      "the diffusion's linear solver did not converge: its true relative residual is {:.1e}, where "
      "{:g} is needed ({} after {} iterations). Lower time.max_step, or choose another solver with "
      "PETSc options after --, such as -ksp_type bcgs or -ksp_type preonly -pc_type lu",
      residual_norm_ / size, tolerance, KSPConvergedReasons[reason], iterations));
}

}  // namespace mirrorflow
