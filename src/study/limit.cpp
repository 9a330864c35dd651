#include "study/limit.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "core/limits.hpp"
#include "mesh/partition.hpp"
#include "method/method.hpp"
#include "method/point_masses.hpp"
#include "output/state.hpp"
#include "points/characteristics/measure.hpp"
#include "run/run_case.hpp"
#include "study/levels.hpp"
#include "study/study_folder.hpp"

namespace mirrorflow {
namespace {

Case coarsened(Case problem) {
  problem.output.frames = false;
  if (problem.scheme.on_points()) {
    problem.output.errors = false;
    ++problem.scheme.seed;
    const long points = std::max(problem.scheme.points / 4, 1L);
    return with_points(std::move(problem), points);
  }
  for (int& cells : problem.mesh.cells) cells /= 2;
  return problem;
}

void require_coarser_mesh(const Case& problem, int ranks) {
  const MeshSettings mesh = coarsened(problem).mesh;
  try {
    if (std::ranges::min(mesh.cells) < limits::fewest_cells) throw InputError("they are too few");
    const Partition partition(mesh.cells, ranks);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("the mesh error is estimated on half of mesh.cells, which is {}, but {}",
                    mesh.cells_text(), error.what()));
  }
}

}  // namespace

void check_limit(const Case& problem, const StudyFolder& folder) {
  const auto needs_state = [](Method&) {};
  const Choices choices = folder.check("pde", problem, needs_state);
  if (!problem.scheme.on_points()) require_coarser_mesh(problem, folder.ranks().size());
  folder.check("pde-coarse", coarsened(with_choices(problem, choices)), needs_state);
}

std::optional<MeanFieldLimit> solve_limit(const Case& problem, const Job& job) {
  std::optional<MeanFieldLimit> limit;
  Case settled;
  RunHooks hooks;
  hooks.at_end = [&](Method& solver) {
    const auto [points, masses] = point_masses(problem, solver.state(), job.ranks);
    limit = MeanFieldLimit{solver.measure().risk,
                           potential_energy(problem.model(), solver.measure()),
                           {points, masses, job.ranks}};
    limit->scores = solver.measure().further_columns;
    settled = with_choices(problem, solver.choices());
  };
  const RunOutcome fine = run_case(problem, job.member("pde"), hooks);
  if (!fine.finished) return std::nullopt;
  limit.value().warnings = fine.diagnostics;

  job.console.line(problem.scheme.on_points()
                       ? "points    again with a quarter as many, to estimate their error"
                       : "mesh      again with half the cells, to estimate its error");
  hooks.brief = true;
  hooks.at_end = [&](Method& solver) {
    const auto [points, masses] = point_masses(problem, solver.state(), job.ranks);
    limit->mesh_errors = {
        std::abs(solver.measure().risk - limit->risk),
        std::abs(potential_energy(problem.model(), solver.measure()) - limit->potential_energy),
        limit->slices.distance(points, masses, job.ranks)};
  };
  if (!run_case(coarsened(settled), job.member("pde-coarse"), hooks).finished) return std::nullopt;
  return limit;
}

}  // namespace mirrorflow
