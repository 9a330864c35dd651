#include "study/limit.hpp"

#include <fmt/core.h>

#include "core/limits.hpp"
#include "run/run_case.hpp"
#include "study/study_folder.hpp"
#include "upwind/upwind.hpp"

namespace mirrorflow {
namespace {

Case coarsened(Case problem) {
  for (int& cells : problem.mesh.cells) cells /= 2;
  problem.output.frames = false;
  return problem;
}

/// This rank's cells as point masses in θ.
std::pair<Points, std::vector<double>> point_masses(const Upwind& solver) {
  const Mesh& mesh = solver.mesh();
  const Index count = mesh.cells().count;
  std::vector<double> masses;
  for_each(mesh.cells(), [&](int i, int j) { masses.push_back(solver.masses()(i, j)); });
  return {
      mesh.chart().theta(tensor_points(mesh.centres(0, 0, count[0]), mesh.centres(1, 0, count[1]))),
      std::move(masses)};
}

double potential_energy(const Upwind& solver) {
  const Record& record = solver.measure();
  return record.energy - record.risk +
         solver.problem().model.energy.at(record.time).temperature * record.entropy;
}

}  // namespace

void check_limit(const Case& problem, const StudyFolder& folder) {
  const auto needs_state = [](Method&) {};
  const Choices choices = folder.check("pde", problem, needs_state);
  const Index cells = coarsened(problem).mesh.cells;
  try {
    if (std::min(cells[0], cells[1]) < limits::fewest_cells) throw InputError("they are too few");
    const Partition partition(cells, folder.ranks().size());
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("the mesh error is estimated on half of mesh.cells, which is {} x {}, but {}",
                    cells[0], cells[1], error.what()));
  }
  folder.check("pde-coarse", coarsened(with_choices(problem, choices)), needs_state);
}

std::optional<Limit> solve_limit(const Case& problem, const Job& job) {
  std::optional<Limit> limit;
  Case settled;
  RunHooks hooks;
  hooks.at_end = [&](Method& method) {
    const auto& solver = dynamic_cast<const Upwind&>(method);
    const auto [points, masses] = point_masses(solver);
    limit = Limit{solver.measure().risk, potential_energy(solver), {points, masses, job.ranks}};
    settled = with_choices(problem, solver.choices());
  };
  const RunOutcome fine = run_case(problem, job.member("pde"), hooks);
  if (!fine.finished) return std::nullopt;
  limit.value().warnings = fine.warnings;

  job.console.line("mesh      again with half the cells, to estimate its error");
  hooks.brief = true;
  hooks.at_end = [&](Method& method) {
    const auto& solver = dynamic_cast<const Upwind&>(method);
    const auto [points, masses] = point_masses(solver);
    limit->mesh_errors = {std::abs(solver.measure().risk - limit->risk),
                          std::abs(potential_energy(solver) - limit->potential_energy),
                          limit->slices.distance(points, masses, job.ranks)};
  };
  if (!run_case(coarsened(settled), job.member("pde-coarse"), hooks).finished) return std::nullopt;
  return limit;
}

}  // namespace mirrorflow
