#include "transport/diffusion.hpp"

#include <cmath>
#include <numbers>

#include "transport/linear_solver.hpp"

namespace mirrorflow {
namespace {

/// The weight x / (eˣ − 1) in the flux of Scharfetter and Gummel (1969).
double bernoulli(double x) { return x == 0 ? 1 : x / std::expm1(x); }

}  // namespace

/// With S the cells' areas, dm/dt = A ρ and m = S ρ. The rows are numbered as the entries of a
/// `StateVector` are. For an entry that is no cell, S is 1 and A is 0, so it stays zero.
struct Diffusion::System {
  System(const Communicator& ranks, Vec model) : solver(ranks, model) {
    for (auto* vector : {&areas, &density, &work, &first_stage})
      check(VecDuplicate(model, vector->out()));
  }

  /// Makes the matrix S − step · A. The multigrid hierarchy is kept while the step changes little.
  void prepare(double step) {
    if (step == matrix_step) return;
    check(MatCopy(flows, matrix, SAME_NONZERO_PATTERN));
    check(MatScale(matrix, -step));
    check(MatDiagonalSet(matrix, areas, ADD_VALUES));
    matrix_step = step;
    const bool keep = step < 1.5 * hierarchy_step && hierarchy_step < 1.5 * step;
    if (!keep) hierarchy_step = step;
    solver.set_matrix(matrix, keep);
  }

  /// Solves for the density of a backward Euler step from `masses`, and puts A ρ in `work`.
  void solve(Vec masses) {
    iterations += solver.solve(masses, density);
    check(MatMult(flows, density, work));
  }

  Owned<Mat, MatDestroy> flows;
  Owned<Mat, MatDestroy> matrix;
  LinearSolver solver;
  Owned<Vec, VecDestroy> areas;
  Owned<Vec, VecDestroy> density;
  Owned<Vec, VecDestroy> work;
  Owned<Vec, VecDestroy> first_stage;
  double matrix_step = 0;
  double hierarchy_step = 0;
  long iterations = 0;
};

Diffusion::Diffusion(const Mesh& mesh, const Geometry& geometry, const Energy& energy,
                     const Plane& masses, Drift drift)
    : mesh_(mesh),
      geometry_(geometry),
      temperature_(energy.temperature),
      drift_(drift),
      conductances_(mesh),
      external_(mesh.make_plane()),
      system_(std::make_unique<System>(mesh.ranks(), StateVector(mesh).vec())) {
  const Points thetas = mesh.chart().theta(
      tensor_points(mesh.centres(0, 0, geometry.cells[0]), mesh.centres(1, 0, geometry.cells[1])));
  mesh.ranks().agree([&] {
    for_each(mesh.cells(), [&](int i, int j) {
      external_(i, j) =
          energy.external(thetas[static_cast<std::size_t>(j) * geometry.cells[0] + i]) /
          temperature_;
      if (!std::isfinite(external_(i, j))) {
        throw InputError("energy.confinement is not finite at " + mesh.describe(i, j) +
                         ": keep the box inside the region where it is");
      }
    });
  });
  mesh.fill_ghosts(external_);
  if (drift_ == Drift::automatic) {
    // Around a periodic mesh U may jump, and only the transport ignores the jump.
    const bool implicit = energy.has_external() && !mesh.chart().periodic() &&
                          resolves_external(mesh.copy_of(masses));
    drift_ = implicit ? Drift::with_diffusion : Drift::with_transport;
  }
  if (drift_ == Drift::with_transport) external_ = mesh.make_plane();

  conductances_.for_each_link(
      [&](double conductance, int, int, int, int) { monotone_ &= conductance > 0; });
  monotone_ = !mesh.ranks().any(!monotone_);
  assemble();
}

Diffusion::~Diffusion() = default;

/// The fluxes add a diffusion of τ P²/12, where the cell Péclet number P is the change of U/τ from
/// cell to cell. With a negative conductance, a large P would also make them unstable.
bool Diffusion::resolves_external(Plane masses) const {
  mesh_.fill_ghosts(masses);
  double mean = 0;
  bool risky = false;
  conductances_.for_each_link([&](double conductance, int i, int j, int k, int l) {
    const double peclet = std::abs(external_(k, l) - external_(i, j));
    if (i == k || j == l) mean += (masses(i, j) + masses(k, l)) / 2 * peclet / mesh_dimensions;
    risky = risky || (conductance < 0 && peclet > 2);
  });
  mean = mesh_.ranks().sum(mean);
  return !mesh_.ranks().any(risky) && mean <= 1;
}

void Diffusion::assemble() {
  System& system = *system_;
  const PlaneLayout layout{geometry_.cells};
  const auto size = static_cast<PetscInt>(layout.size());
  const PetscInt* first_rows = nullptr;
  check(VecGetOwnershipRanges(system.areas, &first_rows));
  const auto row_of = [&](int i, int j) {
    const Address address =
        mesh_.address({mesh_.chart().axis(0).home_cell(mesh_.block().first[0] + i),
                       mesh_.chart().axis(1).home_cell(mesh_.block().first[1] + j)});
    return first_rows[address.rank] + static_cast<PetscInt>(address.offset);
  };

  std::vector<PetscInt> starts{0};  // of the rows, in compressed sparse row form
  std::vector<PetscInt> columns;
  std::vector<double> values;
  const auto fill_rows_before = [&](std::size_t offset) {
    while (starts.size() <= offset) {
      columns.push_back(first_rows[mesh_.ranks().rank()] +
                        static_cast<PetscInt>(starts.size() - 1));
      values.push_back(0);
      starts.push_back(static_cast<PetscInt>(columns.size()));
    }
  };
  double* areas = nullptr;
  check(VecSet(system.areas, 1));
  check(VecGetArray(system.areas, &areas));
  for_each(mesh_.cells(), [&](int i, int j) {
    fill_rows_before(layout.offset(i, j));
    areas[layout.offset(i, j)] = geometry_.area(i, j);
    const std::size_t diagonal = values.size();
    columns.push_back(row_of(i, j));
    values.push_back(0);
    const auto link = [&](double conductance, int k, int l) {
      if (conductance == 0) return;
      const double rise = external_(k, l) - external_(i, j);
      values[diagonal] -= temperature_ * conductance * bernoulli(rise);
      columns.push_back(row_of(k, l));
      values.push_back(temperature_ * conductance * bernoulli(-rise));
    };
    for (std::size_t k = 0; k < Conductances::links.size(); ++k) {
      const Index& step = Conductances::links[k];
      link(conductances_(k, i, j), i + step[0], j + step[1]);
      link(conductances_(k, i - step[0], j - step[1]), i - step[0], j - step[1]);
    }
    check(PetscSortIntWithScalarArray(static_cast<PetscInt>(values.size() - diagonal),
                                      &columns[diagonal], &values[diagonal]));
    starts.push_back(static_cast<PetscInt>(columns.size()));
  });
  fill_rows_before(layout.size());
  check(VecRestoreArray(system.areas, &areas));

  check(MatCreate(mesh_.ranks().handle(), system.flows.out()));
  check(MatSetSizes(system.flows, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  check(MatSetType(system.flows, MATAIJ));
  // Only the call that suits the number of ranks does anything.
  check(MatSeqAIJSetPreallocationCSR(system.flows, starts.data(), columns.data(), values.data()));
  check(MatMPIAIJSetPreallocationCSR(system.flows, starts.data(), columns.data(), values.data()));
  check(MatDuplicate(system.flows, MAT_DO_NOT_COPY_VALUES, system.matrix.out()));
}

Diffusion::Outcome Diffusion::advance(StateVector& masses, double step, StateVector& result) {
  System& system = *system_;
  system.iterations = 0;
  Vec before = masses.vec();
  Vec after = result.vec();
  check(VecPointwiseDivide(system.density, before, system.areas));

  // The two-stage L-stable SDIRK method of order 2 (Alexander, 1977). The new masses are the old
  // ones plus fluxes, so they are conserved however far the solves converge.
  const double gamma = 1 - 1 / std::numbers::sqrt2;
  system.prepare(gamma * step);
  system.solve(before);
  check(VecWAXPY(after, (1 - gamma) * step, system.work, before));
  check(VecCopy(system.work, system.first_stage));
  system.solve(after);
  check(VecAXPY(after, gamma * step, system.work));

  // The stages lie (1 − γ) steps apart.
  std::array<double, 3> norms{};
  check(VecNorm(system.first_stage, NORM_1, &norms[0]));
  check(VecNorm(system.work, NORM_1, &norms[1]));
  check(VecAXPY(system.first_stage, -1, system.work));
  check(VecNorm(system.first_stage, NORM_1, &norms[2]));
  const double speed = std::max(norms[0], norms[1]);

  // No method of order 2 keeps every start non-negative at every step size (Bolley and Crouzeix,
  // 1978). Backward Euler does.
  double lowest = 0;
  double highest = 0;
  check(VecMin(after, nullptr, &lowest));
  check(VecMax(after, nullptr, &highest));
  if (monotone_ && lowest < -std::max(10 * system.solver.residual(), 1e-10 * highest)) {
    ++first_order_steps_;
    system.prepare(step);
    system.solve(before);
    check(VecWAXPY(after, step, system.work, before));
  }
  return {system.iterations, speed, norms[2] / speed / ((1 - gamma) * step)};
}

Plane Diffusion::densities(const Plane& masses) const {
  Plane density = mesh_.make_plane();
  for_each(mesh_.cells(),
           [&](int i, int j) { density(i, j) = masses(i, j) / geometry_.area(i, j); });
  mesh_.fill_ghosts(density);
  return density;
}

Diffusion::Activity Diffusion::activity(const Plane& masses, Plane first_variation) const {
  const Plane density = densities(masses);
  mesh_.fill_ghosts(first_variation);
  std::array<double, 3> sums{};  // the dissipation, and the gross and net flows
  conductances_.for_each_link([&](double conductance, int i, int j, int k, int l) {
    const double here = density(i, j);
    const double there = density(k, l);
    const double rise = external_(k, l) - external_(i, j);
    const double spread = temperature_ * std::abs(conductance) * (there - here);
    const double drift = temperature_ * std::abs(conductance) * rise * (here + there) / 2;
    sums[1] += std::abs(spread) + std::abs(drift);
    sums[2] += std::abs(spread + drift);
    if (here <= 1e-150 || there <= 1e-150) return;
    // With the logarithmic mean of the two densities, ρ δ(log ρ) = δρ exactly.
    const double logarithm = std::log(there / here);
    const double mean =
        std::abs(logarithm) > 1e-6 ? (there - here) / logarithm : (here + there) / 2;
    const double force = first_variation(k, l) - first_variation(i, j) + temperature_ * logarithm;
    sums[0] += conductance * mean * force * force;
  });
  mesh_.ranks().sum(sums);
  // Toward a steady state the two flows cancel, and the steps may grow. With the geometric mean
  // each unit of time adds about the same error.
  return {sums[0], std::max(std::sqrt(sums[1] * sums[2]), sums[1] / 32)};
}

}  // namespace mirrorflow
