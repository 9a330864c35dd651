#include "finite_volume/fluxes/implicit_solver.hpp"

#include <petscsnes.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/petsc_entries.hpp"
#include "finite_volume/fluxes/preconditioner.hpp"
#include "finite_volume/fluxes/preconditioner_matrix.hpp"

namespace mirrorflow {
namespace {

/// Of the residual, against the change of the masses: a tiny change is found as well as a large
/// one.
constexpr double tolerance = 1e-9;
constexpr int most_newton_steps = 20;

/// A vector has the layout of a `CellArray`, and its entries that are no cell are zero.
template <class Value>
struct Borrowed : Entries<Value> {
  Borrowed(Vec vector, const Mesh& mesh)
      : Entries<Value>(vector), view(ArrayLayout{mesh.block().count}.view(this->all().data())) {}
  View<Value> view;
};

using Reading = Borrowed<const double>;
using Writing = Borrowed<double>;

}  // namespace

/// The unknowns are the densities over the preconditioner's scales.
struct ImplicitSolver::System {
  System(FittedFluxes& links, CellEnergy& source, bool may_factorise)
      : mesh(links.mesh()),
        energy(source),
        fluxes(links),
        matrix(mesh, links.conductances()),
        volumes(links.weights()) {
    for (CellArray* array : {&masses, &density, &coupled, &potential, &outflow, &other_masses,
                             &other_density, &other_coupled})
      *array = mesh.make_array();
    const auto size = static_cast<PetscInt>(ArrayLayout{mesh.block().count}.size());
    check(MatCreateShell(mesh.ranks().handle(), size, size, PETSC_DETERMINE, PETSC_DETERMINE, this,
                         jacobian.out()));
    check(MatShellSetOperation(jacobian, MATOP_MULT, reinterpret_cast<void (*)()>(&on_multiply)));
    check(MatCreateVecs(matrix.get(), unknowns.out(), nullptr));
    check(SNESCreate(mesh.ranks().handle(), snes.out()));
    check(SNESSetFunction(snes, nullptr, on_residual, this));
    check(SNESSetJacobian(snes, jacobian, matrix.get(), on_jacobian, this));
    configure(may_factorise);
  }

  void configure(bool may_factorise) {
    SNESLineSearch search = nullptr;
    check(SNESGetLineSearch(snes, &search));
    check(SNESLineSearchSetType(search, SNESLINESEARCHBASIC));
    check(SNESGetKSP(snes, &ksp));
    check(KSPSetType(ksp, KSPGMRES));
    check(KSPSetTolerances(ksp, energy.coupled() ? 1e-4 : 1e-10, 1e-300, PETSC_DEFAULT, 200));
    PC pc = nullptr;
    check(KSPGetPC(ksp, &pc));
    preconditioner.emplace(pc, mesh, may_factorise);
    // Those that work with the operator would otherwise get the one without a matrix.
    check(PCSetUseAmat(pc, PETSC_FALSE));
    check(SNESSetFromOptions(snes));
    check(SNESSetConvergenceTest(snes, on_iteration, this, nullptr));
    KSPType type = nullptr;
    check(KSPGetType(ksp, &type));
    iterates = std::string_view(type) != KSPPREONLY;
    PetscBool side_given = PETSC_FALSE;
    check(PetscOptionsHasName(nullptr, nullptr, "-ksp_pc_side", &side_given));
    // From the right, GMRES's own residual is the true one. Other methods keep their own side.
    true_norm = std::string_view(type) == KSPGMRES && side_given == PETSC_FALSE;
    // A factorisation from the left turns a residual into the error of the masses, and damps the
    // rounding of fluxes that are far larger than they.
    by_corrections = true_norm && preconditioner->factorises();
    if (by_corrections) {
      true_norm = false;
      check(
          KSPSetTolerances(ksp, energy.coupled() ? 1e-4 : 1e-9, PETSC_DEFAULT, PETSC_DEFAULT, 29));
      check(SNESSetMaxLinearSolveFailures(snes, 4));
    }
    if (true_norm) check(KSPSetPCSide(ksp, PC_RIGHT));
  }

  double stiffness() const {
    return step * mesh.largest([&](const Index& cell) { return outflow[cell] / volumes[cell]; });
  }

  bool nonlinear() const { return drift && energy.coupled(); }

  /// For `masses`.
  void update_fluxes() {
    if (nonlinear()) {
      energy.couple(masses, coupled);
      mesh.fill_ghosts(coupled);
    }
    const double share = drift ? 1 : 0;
    mesh.kernels().combine(mesh.with_ghosts(), potential,
                           {{share, coupled}, {share, energy.external()}});
    fluxes.set_potential(potential, energy.temperature());
    fluxes.find_outflow_rates(outflow);
  }

  void unscale(Vec scaled, CellArray& to_density, CellArray& to_masses) const {
    const Reading in(scaled, mesh);
    for_each(mesh.cells(), [&](const Index& cell) {
      to_density[cell] = in.view[cell] * matrix.scales()[cell];
      to_masses[cell] = to_density[cell] * volumes[cell];
    });
    mesh.fill_ghosts(to_density);
  }

  /// m − Δt f(m), with Φ held fixed.
  void apply(const CellArray& of_density, const CellArray& of_masses, Vec result) const {
    check(VecZeroEntries(result));
    const Writing out(result, mesh);
    fluxes.add_inflow(-step, of_density, out.view);
    mesh.combine(out.view, {{1, out.view}, {1, of_masses}});
  }

  /// The change of Φ is a finite difference, which is exact for an interaction or the squared loss.
  void multiply(Vec direction, Vec result) {
    unscale(direction, other_density, other_masses);
    apply(other_density, other_masses, result);
    if (!nonlinear()) return;
    const double distance = 1e-3 / mesh.gap_and_size(other_masses, other_masses)[1];
    if (!std::isfinite(distance)) return;
    mesh.combine(other_masses, {{distance, other_masses}, {1, masses}});
    energy.couple(other_masses, other_coupled);
    mesh.combine(other_coupled, {{1, other_coupled}, {-1, coupled}});
    mesh.fill_ghosts(other_coupled);
    fluxes.add_response(-step / distance, other_coupled, Writing(result, mesh).view);
  }

  /// In a long step the fluxes are far larger than the masses, and their rounding errors stay in
  /// the residual. They could hide a slow change, so then Newton's last correction must be small
  /// too.
  bool converged(int iteration, double residual_norm) {
    std::array<double, 4> squares{};
    for_each(mesh.cells(), [&](const Index& cell) {
      const std::array parts{(*start)[cell], masses[cell] - (*start)[cell],
                             masses[cell] - (*last)[cell], step * outflow[cell] * density[cell]};
      for (std::size_t k = 0; k < parts.size(); ++k) squares[k] += parts[k] * parts[k];
      (*last)[cell] = masses[cell];
    });
    mesh.ranks().sum(squares);
    for (double& square : squares) square = std::sqrt(square);
    const auto [size, change, correction, turnover] = squares;
    const double wanted = tolerance * change + 1e-15 * size;
    residual = residual_norm / size;
    if (by_corrections) {
      const double aim = wanted + 1e-14 * size;
      check(KSPSetTolerances(ksp, PETSC_DEFAULT, aim / 4, PETSC_DEFAULT, PETSC_DEFAULT));
      KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
      check(KSPGetConvergedReason(ksp, &reason));
      return iteration > 0 && reason > 0 && correction <= (nonlinear() ? 100 : 1) * aim;
    }
    if (true_norm) {
      const double aim =
          change > 0 ? wanted : std::max(wanted, tolerance * std::min(residual_norm, size));
      check(KSPSetTolerances(ksp, PETSC_DEFAULT, aim / 4, PETSC_DEFAULT, PETSC_DEFAULT));
    }
    if (residual_norm <= wanted) return true;
    return iteration > 0 &&
           (residual_norm <= wanted + std::min(1e-15 * turnover, 1e-13 * size) ||
            (residual_norm <= 1e-12 * (size + turnover) && correction <= wanted + 1e-12 * size));
  }

  static PetscErrorCode on_residual(SNES /*snes*/, Vec scaled, Vec result, void* context) {
    System& system = *static_cast<System*>(context);
    system.unscale(scaled, system.density, system.masses);
    if (system.nonlinear() && !std::exchange(system.fluxes_fresh, false)) system.update_fluxes();
    system.apply(system.density, system.masses, result);
    const Writing out(result, system.mesh);
    system.mesh.combine(out.view, {{1, out.view}, {-1, *system.start}});
    return PetscErrorCode{};
  }
  static PetscErrorCode on_jacobian(SNES /*snes*/, Vec /*at*/, Mat /*jacobian*/, Mat /*matrix*/,
                                    void* context) {
    System& system = *static_cast<System*>(context);
    if (system.nonlinear()) system.fluxes.linearise(system.density);
    return PetscErrorCode{};
  }
  static PetscErrorCode on_multiply(Mat shell, Vec direction, Vec result) {
    System* system = nullptr;
    check(MatShellGetContext(shell, &system));
    system->multiply(direction, result);
    return PetscErrorCode{};
  }
  static PetscErrorCode on_iteration(SNES /*snes*/, PetscInt iteration, double /*size*/,
                                     double /*step*/, double residual_norm,
                                     SNESConvergedReason* reason, void* context) {
    System& system = *static_cast<System*>(context);
    system.solved = system.converged(static_cast<int>(iteration), residual_norm);
    *reason = system.solved                    ? SNES_CONVERGED_FNORM_ABS
              : iteration >= most_newton_steps ? SNES_DIVERGED_MAX_IT
                                               : SNES_CONVERGED_ITERATING;
    return PetscErrorCode{};
  }

  const Mesh& mesh;
  CellEnergy& energy;
  FittedFluxes& fluxes;
  PreconditionerMatrix matrix;
  const CellArray& volumes;
  // Newton's present iterate, and a direction from it.
  CellArray masses, density, coupled, potential, outflow;
  CellArray other_masses, other_density, other_coupled;
  Owned<Vec, VecDestroy> unknowns;
  Owned<Mat, MatDestroy> jacobian;
  Owned<SNES, SNESDestroy> snes;
  KSP ksp = nullptr;
  std::optional<Preconditioner> preconditioner;
  bool iterates = true;
  bool true_norm = true;
  bool by_corrections = false;

  // The solve in hand.
  const CellArray* start = nullptr;
  CellArray* last = nullptr;  // the iterate before the present one
  double step = 0;
  bool drift = false;
  bool has_fluxes = false;
  bool fluxes_fresh = false;  // for the guess, whose residual comes first
  bool solved = false;
  double residual = 0;
};

ImplicitSolver::ImplicitSolver(FittedFluxes& fluxes, CellEnergy& energy, bool may_factorise)
    : system_(std::make_unique<System>(fluxes, energy, may_factorise)) {}

void ImplicitSolver::renew() { system_->has_fluxes = system_->solved = false; }

ImplicitSolver::~ImplicitSolver() = default;

ImplicitSolver::Outcome ImplicitSolver::solve(const CellArray& start, double step, bool drift,
                                              CellArray& masses) {
  System& system = *system_;
  const bool same_fluxes = std::exchange(system.has_fluxes, true) && drift == system.drift &&
                           !system.nonlinear() && !system.energy.scheduled();
  system.start = &start;
  system.last = &masses;
  system.step = step;
  system.drift = drift;
  system.mesh.combine(system.masses, {{1, masses}});
  if (!same_fluxes) system.update_fluxes();
  // Without iterations around it, the preconditioner must be that of this very system.
  system.matrix.update(system.fluxes, system.potential, system.energy.temperature(), step,
                       !system.iterates || !system.solved, system.by_corrections);
  if (system.preconditioner.value().adapts()) system.preconditioner->suit(system.stiffness());
  system.fluxes_fresh = true;
  system.solved = false;
  check(VecZeroEntries(system.unknowns));
  for_each(system.mesh.cells(),
           [&, guess = Writing(system.unknowns, system.mesh)](const Index& cell) {
             guess.view[cell] = masses[cell] / system.volumes[cell] / system.matrix.scales()[cell];
           });
  check(SNESSolve(system.snes, nullptr, system.unknowns));

  PetscInt iterations = 0;
  check(SNESGetLinearSolveIterations(system.snes, &iterations));
  if (system.solved) return {iterations};
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  check(KSPGetConvergedReason(system.ksp, &reason));
  return {iterations, Failure{system.residual, KSPConvergedReasons[reason]}};
}

}  // namespace mirrorflow
