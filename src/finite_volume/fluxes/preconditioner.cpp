#include "finite_volume/fluxes/preconditioner.hpp"

#include <string>

#include "core/petsc.hpp"

namespace mirrorflow {
namespace {

/// In three dimensions multigrid costs as much as some tens of symmetric Gauss–Seidel sweeps, and
/// the sweeps that a solve needs go as the square root of the stiffness.
constexpr double most_stiffness_for_sweeps = 80;

bool named_by_user() {
  PetscBool named = PETSC_FALSE;
  check(PetscOptionsHasName(nullptr, nullptr, "-pc_type", &named));
  return named == PETSC_TRUE;
}

}  // namespace

Preconditioner::Preconditioner(PC preconditioner, int dimension, bool factorise)
    : preconditioner_(preconditioner),
      dimension_(dimension),
      adapts_(dimension == 3 && !factorise && !named_by_user()) {
  if (!factorise || named_by_user()) {
    use_multigrid();
    return;
  }
  check(PCSetType(preconditioner_, PCLU));
  check(PCFactorSetZeroPivot(preconditioner_, 1e-300));
}

void Preconditioner::suit(double stiffness) {
  const bool multigrid = !(stiffness <= most_stiffness_for_sweeps);
  if (multigrid == multigrid_) return;
  multigrid_ = multigrid;
  multigrid ? use_multigrid() : check(PCSetType(preconditioner_, PCSOR));
  check(PCSetFromOptions(preconditioner_));
}

/// Only options can configure hypre, and these are kept apart from the user's.
void Preconditioner::use_multigrid() {
#ifdef PETSC_HAVE_HYPRE
  // One Gauss–Seidel sweep down and the reverse sweep up, which is half of the default's work.
  std::string text =
      "-pc_hypre_boomeramg_relax_type_down SOR/Jacobi "
      "-pc_hypre_boomeramg_relax_type_up backward-SOR/Jacobi";
  // The default's coarse matrices fill in (De Sterck, Yang and Heys 2006).
  if (dimension_ == 3) {
    text +=
        " -pc_hypre_boomeramg_coarsen_type HMIS -pc_hypre_boomeramg_interp_type ext+i"
        " -pc_hypre_boomeramg_P_max 4";
  }
  check(PCSetType(preconditioner_, PCHYPRE));
  Owned<PetscOptions, PetscOptionsDestroy> options;
  check(PetscOptionsCreate(options.out()));
  check(PetscOptionsInsertString(options, text.c_str()));
  check(PetscObjectSetOptions(reinterpret_cast<PetscObject>(preconditioner_), options));
  check(PCSetFromOptions(preconditioner_));
  check(PetscObjectSetOptions(reinterpret_cast<PetscObject>(preconditioner_), nullptr));
#else
  check(PCSetType(preconditioner_, PCGAMG));
#endif
}

}  // namespace mirrorflow
