// The runs on other meshes from which a run's errors are found. Each gives its rows at the times of
// the run's own `rows`. All ranks call these.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "core/limits.hpp"
#include "input/case.hpp"
#include "method/richardson.hpp"
#include "output/history.hpp"

namespace mirrorflow {

class Upwind;

inline constexpr int fewest_cells_to_coarsen = 4 * limits::fewest_cells;

/// Whether the run has no error in time but that of its series or its solver.
bool has_exact_steps(const Upwind& solver);

struct CoarserRuns {
  std::array<std::vector<Columns>, 3> rows;  ///< from the coarsest to the run itself
  bool close = false;  ///< with a half and three quarters of the cells, not a quarter and a half
  std::array<double, 3> spacings{0, 0, 1};
  /// The coarsest again, with twice as much of what the levels have in common: their steps, if
  /// those hardly differ, and the cells along an axis that has too few to coarsen. Empty without
  /// either.
  std::vector<Columns> repeated{};
  double lost = 0;  ///< the mass that the box cuts off the coarsest start or holds back

  Richardson sequence(std::size_t row, std::size_t column) const {
    return {
        {spacings.begin(), spacings.end()},
        {rows[0][row][column].second, rows[1][row][column].second, rows[2][row][column].second}};
  }
};

/// Empty if `stop` ended the work. `coarse` is left as the case that was last tried.
std::optional<CoarserRuns> solve_coarser(const Upwind& solver, const std::vector<Columns>& rows,
                                         Case& coarse, const std::function<bool()>& stop);

/// For each row, a bound on what the data's quadrature has changed so far. Empty if `stop` ended
/// the work, and without rows if the bound from the velocity's error is to serve.
std::optional<std::vector<Columns>> quadrature_bounds(const Upwind& solver, Case coarse,
                                                      const std::vector<Columns>& rows,
                                                      const std::function<bool()>& stop);

/// A run in a box of its own.
struct FurtherRun {
  std::vector<Columns> rows{};  ///< none if it costs too much, or fails
  double lost = 0;              ///< the mass that its box cuts off the start or holds back
  double work = 0;              ///< as `Method::work` counts it
  double refinement = 1;        ///< the run's own cells over these, in width, if these are finer
  double box_ratio = 1;         ///< the error that this box leaves, over that of the run's own
};

// These are empty if `stop` ended the work.

/// On finer cells, if that costs little, and in a wider box if the program chose the box.
std::optional<FurtherRun> solve_finer(const Upwind& solver, const std::vector<Columns>& rows,
                                      const Case& problem, const std::function<bool()>& stop);
/// On the cells of the coarsest run, in a narrower box.
std::optional<FurtherRun> narrow_coarsest(const Upwind& solver, const CoarserRuns& levels,
                                          const Case& problem, const std::function<bool()>& stop);

}  // namespace mirrorflow
