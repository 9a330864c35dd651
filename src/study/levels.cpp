#include "study/levels.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>

#include "core/failure.hpp"
#include "core/limits.hpp"
#include "finite_volume/step_control.hpp"

namespace mirrorflow {
namespace {

Case resized(Case problem, int cells) {
  std::vector<double> sides(problem.mesh.cells.begin(), problem.mesh.cells.end());
  for (double& side : sides) side = std::round(side * cells / problem.mesh.cells[0]);
  const auto [fewest, most] = std::ranges::minmax(sides);
  if (fewest < limits::fewest_cells || most > limits::cells_a_side) {
    throw Refusal(Code::bad_option,
                  "`--cells {}` gives {} cells, and a side must have `lowest={}` to `highest={}`",
                  cells, fmt::join(sides, " x "), limits::fewest_cells, limits::cells_a_side);
  }
  problem.mesh.cells.assign(sides.begin(), sides.end());
  return problem;
}

Case with_shorter_steps(Case problem, double factor) {
  if (problem.steps.max_step) *problem.steps.max_step /= factor;
  if (std::optional<double>& tolerance = problem.steps.tolerance) {
    tolerance =
        std::max(*tolerance / std::pow(factor, problem.scheme.order), limits::time_tolerance);
  }
  return problem;
}

}  // namespace

Case on_cells(Case problem, int cells, const std::vector<int>& all) {
  // The default bound on a step's change follows the cells only within a range of them.
  const StepControl first(resized(problem, all[0]));
  const StepControl second(resized(problem, all[1]));
  if (problem.steps.tolerance || problem.model().energy.temperature > 0 ||
      second.largest_change() == first.largest_change()) {
    problem.steps.tolerance = first.tolerance();
  }
  // All levels change over between the schemes for the drift at about the same time.
  problem.scheme.max_peclet *= 1.0 * all[0] / cells;
  return with_shorter_steps(resized(std::move(problem), cells), 1.0 * cells / all[0]);
}

Case with_substeps(Case problem, int substeps) {
  problem.scheme.cfl /= substeps;
  return with_shorter_steps(std::move(problem), substeps);
}

}  // namespace mirrorflow
