#include "finite_volume/fluxes/preconditioner.hpp"

#include <petscksp.h>

#include <string>

#include "core/petsc.hpp"

namespace mirrorflow {
namespace {

/// In three dimensions multigrid costs as much as some tens of symmetric Gauss–Seidel sweeps, and
/// the sweeps that a solve needs go as the square root of the stiffness.
constexpr double most_stiffness_for_sweeps = 80;

/// For each dimension. Beyond these, the factors fill in so far that multigrid is quicker.
constexpr std::array<std::size_t, 3> most_cells_to_factorise{1 << 20, 100'000, 5000};

bool named_by_user() {
  PetscBool named = PETSC_FALSE;
  check(PetscOptionsHasName(nullptr, nullptr, "-pc_type", &named));
  return named == PETSC_TRUE;
}

}  // namespace

Preconditioner::Preconditioner(PC preconditioner, const Mesh& mesh, bool may_factorise)
    : preconditioner_(preconditioner),
      dimension_(mesh.dimension()),
      factorises_(may_factorise && !named_by_user() &&
                  Block{{}, mesh.partition().cells()}.size() <=
                      most_cells_to_factorise[dimension_ - 1]),
      adapts_(dimension_ == 3 && !factorises_ && !named_by_user()) {
  if (!factorises_) {
    use_multigrid();
    return;
  }
  PC factors = preconditioner_;
  if (mesh.ranks().size() > 1) {
    KSP on_each_rank = nullptr;
    check(PCSetType(preconditioner_, PCREDUNDANT));
    check(PCRedundantGetKSP(preconditioner_, &on_each_rank));
    check(KSPGetPC(on_each_rank, &factors));
  }
  check(PCSetType(factors, PCLU));
  // A cell of no size has a tiny pivot, which is no sign of a singular matrix.
  check(PCFactorSetZeroPivot(factors, 1e-300));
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
