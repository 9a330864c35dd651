#include "finite_volume/comparison_runs.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "backend/broken_line_sums.hpp"
#include "core/lagrange.hpp"
#include "finite_volume/figure_cells.hpp"
#include "finite_volume/upwind.hpp"
#include "finite_volume/work.hpp"
#include "input/chosen_keys.hpp"
#include "model/region.hpp"

namespace mirrorflow {
namespace {

/// What a finer run may cost, in the seconds of `Method::work`.
constexpr double most_finer_work = 0.25;
/// Five deviations of a Gaussian become nearly six, beyond which lies a sixtieth as much.
constexpr double widening = 1.15;

/// Order 4 is accurate on so few cells that a quarter of them would not resolve the density at all.
bool has_close_levels(const Case& problem) {
  // Mass that gathers on a unit's kinks converges too slowly to show between close levels.
  const Model& model = problem.model();
  const bool gathers = model.kinked_unit() && model.energy.temperature == 0;
  return problem.scheme.order == 4 && !gathers &&
         (problem.mesh.dimension() == 3 || problem.mesh.cell_count() < 1 << 19);
}

/// Whether the error of the steps may cancel that of the cells on all three levels: where the
/// coarsest run's steps cannot be four times as long, or at order 1, whose two errors have opposite
/// signs, where it would take fewer than four.
bool has_long_steps(const Upwind& solver) {
  const int order = solver.problem().scheme.order;
  return order <= 2 && !has_exact_steps(solver) &&
         (solver.stepper().control().largest_change() > 0.25 ||
          (order == 1 && solver.measure().step < 16));
}

/// With that share of the cells along each side, and an even number if they were, so that a kink at
/// the middle stays on an edge.
Case resized(Case problem, double share) {
  for (int& cells : problem.mesh.cells) {
    const int unit = cells % 2 == 0 ? 2 : 1;
    if (cells >= fewest_cells_to_coarsen || share > 1)
      cells = unit * static_cast<int>(std::lround(cells * share / unit));
  }
  if (problem.steps.max_step) *problem.steps.max_step /= share;
  problem.scheme.max_peclet /= share;  // so that it changes over at about the same time
  if (problem.steps.method == TimeMethod::picard) problem.steps.method = TimeMethod::march;
  return problem;
}

/// A mesh that is too small for all the ranks is solved by each of them alone.
Communicator ranks_for(const Case& problem, const Communicator& ranks) {
  return Partition::exists(problem.mesh.cells, ranks.size()) ? ranks : Communicator::self();
}

/// Runs to the end, and gives its rows at the times of the given ones, by cubics through its steps.
/// `lost` becomes the mass that its box cuts off the start or holds back.
std::optional<std::vector<Columns>> rows_at(const std::vector<Columns>& wanted, Upwind& solver,
                                            const std::function<bool()>& stop,
                                            double* lost = nullptr) {
  std::deque<Columns> last{solver.error_row()};
  double beyond_walls = mass_beyond_walls(solver);
  std::vector<Columns> rows;
  for (const Columns& row : wanted) {
    const double time = value_in(row, "time");
    while (!solver.finished() && (last.size() < 4 || value_in(last[2], "time") < time)) {
      if (stop()) return std::nullopt;
      solver.advance();
      beyond_walls = std::max(beyond_walls, mass_beyond_walls(solver));
      last.push_back(solver.error_row());
      if (last.size() > 4) last.pop_front();
    }
    std::vector<double> times;
    times.reserve(last.size());
    for (const Columns& step : last) times.push_back(value_in(step, "time"));
    const std::vector<double> weights = lagrange_weights(times, time);
    Columns& result = rows.emplace_back(last[0]);
    for (std::size_t c = 0; c < result.size(); ++c) {
      result[c].second = 0;
      // A large table's scores are known only at the output times.
      for (std::size_t k = 0; k < last.size(); ++k) {
        if (weights[k] != 0) result[c].second += weights[k] * last[k][c].second;
      }
    }
  }
  if (lost != nullptr) *lost = solver.mass_cut_off() + beyond_walls;
  return rows;
}

/// Moves the walls out, or in for a `sign` of −1. They go by whole cells, so that even cells stay
/// where they were.
Case with_walls_moved(Case problem, int sign) {
  Region& box = problem.mesh.box.value();
  for (int d = 0; d < problem.mesh.dimension(); ++d) {
    int& cells = problem.mesh.cells[d];
    const int more = sign * static_cast<int>(std::ceil((widening - 1) / 2 * cells));
    const double room = (box.upper[d] - box.lower[d]) * more / cells;
    box.lower[d] -= room;
    box.upper[d] += room;
    cells += 2 * more;
  }
  return problem;
}

bool in_domain(const Region& box, const Chart& chart) {
  return std::ranges::all_of(corners_of(box), [&](const auto& corner) {
    return chart.mirror() ? chart.potential().contains_mirror(corner)
                          : chart.potential().contains(corner);
  });
}

/// The case has its own box. On fewer cells it shares the velocity's tables. A run that fails has
/// no rows, as where a formula has no value outside the first box.
std::optional<FurtherRun> solve_further(const Upwind& solver, const std::vector<Columns>& rows,
                                        const Case& problem, double most_work,
                                        const std::function<bool()>& stop) {
  FurtherRun further;
  bool stopped = false;
  try {
    const Communicator ranks = ranks_for(problem, solver.mesh().ranks());
    Upwind other = problem.mesh.cell_count() < solver.problem().mesh.cell_count()
                       ? Upwind(problem, solver, ranks)
                       : Upwind(problem, ranks);
    const auto watch = [&] {
      stopped = stop();
      return stopped || other.work() > most_work;
    };
    further.rows = rows_at(rows, other, watch, &further.lost).value_or(further.rows);
    further.work = other.work();
  } catch (const std::runtime_error&) {
    return FurtherRun{};
  }
  return stopped ? std::nullopt : std::optional(std::move(further));
}

}  // namespace

bool has_exact_steps(const Upwind& solver) {
  return solver.problem().steps.method == TimeMethod::steady ||
         solver.stepper().schemes().exact(solver.stepper().state());
}

std::optional<CoarserRuns> solve_coarser(const Upwind& solver, const std::vector<Columns>& rows,
                                         Case& coarse, const std::function<bool()>& stop) {
  CoarserRuns levels{{{{}, {}, rows}}, has_close_levels(coarse)};
  StepperState last;
  const auto solve = [&](std::vector<Columns>& result) {
    Upwind other(coarse, solver, ranks_for(coarse, solver.mesh().ranks()));
    std::optional<std::vector<Columns>> found = rows_at(rows, other, stop, &levels.lost);
    last = other.stepper().state();
    if (found) result = std::move(*found);
    return found.has_value();
  };
  const Index cells = solver.mesh().partition().cells();
  bool same_steps = false;
  const Case finest = coarse;
  const std::array shares = levels.close ? std::array{0.5, 0.75} : std::array{0.25, 0.5};
  for (int level = 1; level >= 0; --level) {
    coarse = resized(finest, shares.at(level));
    levels.spacings[level] = 1.0 * std::ranges::max(cells) / std::ranges::max(coarse.mesh.cells);
    if (!solve(levels.rows[level])) return std::nullopt;
    if (level == 1)
      same_steps =
          std::sqrt(levels.spacings[1]) * last.step > static_cast<double>(solver.measure().step);
  }
  bool repeats = same_steps && last.step > 0 && !has_exact_steps(solver);
  if (repeats) coarse.steps.max_step = last.peak_step / 2;
  // The density is uniform along such an axis, but what is summed over it need not be.
  for (int d = 0; d < coarse.mesh.dimension(); ++d) {
    if (cells[d] >= fewest_cells_to_coarsen) continue;
    coarse.mesh.cells[d] *= 2;
    repeats = true;
  }
  if (repeats && !solve(levels.repeated)) return std::nullopt;
  return levels;
}

/// Across ReLU's kink the quadrature's error is large, but it changes sign between neighbouring θ,
/// and moves the means of a density about a hundred times less than it could. So the coarsest mesh
/// is solved again with half and three quarters of the order. Three times the larger change covers
/// an error that falls as slowly as the root of the order.
std::optional<std::vector<Columns>> quadrature_bounds(const Upwind& solver, Case coarse,
                                                      const std::vector<Columns>& rows,
                                                      const std::function<bool()>& stop) {
  constexpr int lowest_order = 12;
  const int order = coarse.field.quadrature.value_or(0);
  if (order < lowest_order || !coarse.model().data || coarse.model().data->finite() ||
      !BrokenLineSums::serve(*coarse.model().unit))
    return std::vector<Columns>();
  std::vector<std::vector<Columns>> found;
  for (const int quarters : {4, 3, 2}) {
    coarse.field.quadrature = order * quarters / 4;
    Upwind other(coarse, ranks_for(coarse, solver.mesh().ranks()));
    std::optional<std::vector<Columns>> result = rows_at(rows, other, stop);
    if (!result) return std::nullopt;
    found.push_back(std::move(*result));
  }
  std::vector<Columns> bounds = rows;
  for (std::size_t c = 1; c < rows.front().size(); ++c) {
    double largest = 0;  // so far, since a change may pass through zero
    for (std::size_t k = 0; k < rows.size(); ++k) {
      for (const std::vector<Columns>& other : found)
        largest = std::max(largest, std::abs(other[k][c].second - found[0][k][c].second));
      bounds[k][c].second = 3 * largest;
    }
  }
  return bounds;
}

/// On coarse meshes the terms of an error are of like size. They may hide each other over three
/// levels, or make the coarser ones far worse than the order says. A finer mesh sees through both.
std::optional<FurtherRun> solve_finer(const Upwind& solver, const std::vector<Columns>& rows,
                                      const Case& problem, const std::function<bool()>& stop) {
  const bool close = has_close_levels(problem);
  if (!(close || has_long_steps(solver)) || solver.monitored().all_in_doubt) return FurtherRun{};
  // A level that only leads to a finer one needs no sharp bounds.
  if (chooses_size(problem) &&
      std::ranges::min(problem.mesh.cells) < figure_cells(problem.mesh.dimension()))
    return FurtherRun{};
  const double set_up = run_seconds(problem, solver.field_report(), {});
  const double lost = solver.mass_cut_off() + solver.monitored().beyond_walls;
  for (const double refinement : {2.0, 1.5}) {
    if (!close && refinement == 2) continue;
    Case fine = resized(problem, refinement);
    const Case wide = with_walls_moved(fine, 1);
    const bool widens = close && !problem.domain().box && lost > 0 &&
                        in_domain(wide.mesh.box.value(), solver.mesh().chart());
    if (widens) fine = wide;
    const double growth = fine.mesh.cell_count() / problem.mesh.cell_count();
    // Its cells and tables must be few too, since they are held beside the run's own.
    const double tables = set_up * (solver.field_report().method == "direct" ? growth : 1);
    if (fine.mesh.cell_count() > 60'000 || tables > most_finer_work / 3 ||
        tables + refinement * growth * (solver.work() - set_up) > most_finer_work)
      continue;

    if (fine.steps.tolerance) *fine.steps.tolerance /= std::pow(refinement, 4);
    // The run's steps may have been shorter than its tolerance asked.
    const double longest = solver.stepper().state().peak_step;
    if (longest > 0 && !has_exact_steps(solver)) fine.steps.max_step = longest / refinement;
    std::optional<FurtherRun> found = solve_further(solver, rows, fine, 4 * most_finer_work, stop);
    if (found) found->refinement = refinement;
    if (found && widens) found->box_ratio = widening * widening * found->lost / lost;
    return found;
  }
  return FurtherRun{};
}

/// A narrower box magnifies the box's error, and so lifts it above the changes that other steps
/// make. It tells nothing of mass that lies far outside, and is not the tail of what lies within.
std::optional<FurtherRun> narrow_coarsest(const Upwind& solver, const CoarserRuns& levels,
                                          const Case& problem, const std::function<bool()>& stop) {
  if (!levels.close || problem.domain().box ||
      solver.mass_cut_off() > 10 * solver.monitored().beyond_walls)
    return FurtherRun{};
  const Case narrow = with_walls_moved(resized(problem, 0.5), -1);
  std::optional<FurtherRun> found =
      solve_further(solver, levels.rows[2], narrow, solver.work(), stop);
  if (found) found->box_ratio = found->lost / levels.lost;
  return found;
}

}  // namespace mirrorflow
