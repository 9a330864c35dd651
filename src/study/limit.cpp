#include "study/limit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "input/chosen_keys.hpp"
#include "mesh/partition.hpp"
#include "method/point_masses.hpp"
#include "output/state.hpp"
#include "points/characteristics/measure.hpp"
#include "refinement/level.hpp"
#include "run/methods.hpp"
#include "run/run_case.hpp"
#include "study/study_folder.hpp"

namespace mirrorflow {
namespace {

Case coarsened(Case problem) {
  problem.output.frames = false;
  if (problem.scheme.on_points()) {
    problem.output.errors = false;
    ++problem.scheme.seed;
    problem.scheme.points = std::max(problem.scheme.points / 4, 1L);
    return problem;
  }
  for (int& cells : problem.mesh.cells) cells /= 2;
  return problem;
}

void require_coarser_mesh(const Case& problem, int ranks) {
  const MeshSettings mesh = coarsened(problem).mesh;
  try {
    if (std::ranges::min(mesh.cells) < limits::fewest_cells)
      throw Refusal(Code::bad_mesh, "they are too few");
    const Partition partition(mesh.cells, ranks);
  } catch (const InputError& error) {
    throw Refusal(Code::bad_mesh,
                  "the mesh error is estimated on half of `mesh.cells`, which is {}, but {}",
                  mesh.cells_text(), cause_of(error).words());
  }
}

}  // namespace

std::optional<Case> case_of_limit(const Case& problem, std::size_t width, const Job& job) {
  if (!chooses_size(problem)) return problem;
  Console silent(job.ranks, true);
  Case limit;
  const RunHooks hooks{.at_end = [&](const Solver& solver) { limit = solver.problem; },
                       .brief = true,
                       .silent_warnings = true};
  if (!run_case(problem, {job.ranks, silent, {}, Existing::refuse, {job.stop.signalled}}, hooks)
           .finished)
    return std::nullopt;
  // An ensemble is about σ/√width from a density of deviation σ, in a box some 10σ wide. On a line,
  // masses at the cells' centres are a quarter of a cell from it. Those of a grid come much nearer,
  // since their projections interleave.
  if (!limit.scheme.on_points()) {
    const auto units = static_cast<double>(width);
    const std::array sides{32 * std::sqrt(units), 7 * std::sqrt(units), 5 * std::cbrt(units)};
    const int side = 8 * static_cast<int>(std::ceil(sides.at(limit.mesh.dimension() - 1) / 8));
    for (int& cells : limit.mesh.cells) cells = std::max(cells, side);
  } else if (!has_fixed_points(limit)) {
    limit.scheme.points =
        std::max(limit.scheme.points, static_cast<long>(std::bit_ceil(16 * width)));
  }
  return limit;
}

void check_limit(const Case& problem, const StudyFolder& folder) {
  const auto needs_state = [](const Solver&) {};
  const Case fine = folder.check("pde", with_size_given(problem), needs_state);
  if (!problem.scheme.on_points()) require_coarser_mesh(problem, folder.ranks().size());
  folder.check("pde-coarse", coarsened(fine), needs_state);
}

Case stored_limit(const Case& problem, const StudyFolder& folder) {
  return folder.stored_case("pde", with_size_given(problem));
}

std::optional<MeanFieldLimit> solve_limit(const Case& problem, const Job& job) {
  std::optional<MeanFieldLimit> limit;
  Case settled;
  RunHooks hooks;
  hooks.at_end = [&](const Solver& solver) {
    const Record& last = solver.method->measure();
    const auto [points, masses] = point_masses(problem, solver.method->state(), job.ranks);
    limit = MeanFieldLimit{
        last.risk, potential_energy(problem.model(), last), {points, masses, job.ranks}};
    limit->scores = last.further_columns;
    settled = solver.problem;
  };
  const RunOutcome fine = run_case(with_size_given(problem), job.member("pde"), hooks);
  if (!fine.finished) return std::nullopt;
  limit.value().warnings = fine.diagnostics;

  job.console.line(problem.scheme.on_points()
                       ? "points    again with a quarter as many, to estimate their error"
                       : "mesh      again with half the cells, to estimate its error");
  hooks.brief = true;
  hooks.at_end = [&](const Solver& solver) {
    const Record& last = solver.method->measure();
    const auto [points, masses] = point_masses(problem, solver.method->state(), job.ranks);
    limit->mesh_errors = {
        std::abs(last.risk - limit->risk),
        std::abs(potential_energy(problem.model(), last) - limit->potential_energy),
        limit->slices.distance(points, masses, job.ranks)};
  };
  if (!run_case(with_box_given(coarsened(settled)), job.member("pde-coarse"), hooks).finished)
    return std::nullopt;
  return limit;
}

}  // namespace mirrorflow
