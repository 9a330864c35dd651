// What a convergence study makes of its levels: orders, limits, notices and their text.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "output/history.hpp"
#include "output/summary.hpp"
#include "study/distance.hpp"

namespace mirrorflow {

struct Level {
  std::string folder;
  Columns size;  ///< `points`, or `cells` and those along the other sides
  Record last;
  double seconds = 0;
  /// On the mesh: against the exact solution, or else against the level before.
  std::optional<Norms> error{};
  Columns stated{};  ///< on points: the errors that its run states
};

/// A column whose limit is wanted, with what the finest level tells of it beyond its value.
struct Followed {
  std::string name;
  std::optional<double> exact{};
  double floor = 0;  ///< the error from the box and the velocity, which refinement does not show
  double order = 1;  ///< the highest that may be assumed
  bool in_doubt = false;
};

/// A number at zero spacing.
struct Limit {
  double value = NAN;
  double uncertainty = NAN;  ///< NaN if the study cannot vouch for the value
  bool asymptotic = false;
};

/// On the mesh a limit is extrapolated. The error of points has no expansion to extrapolate, so
/// theirs is the finest value.
struct ConvergenceTable {
  bool on_points = false;
  bool in_time = false;
  double design_order = 2;               ///< in the cells, the points or the steps
  std::vector<Followed> followed{};      ///< the risk, an energy, both or neither
  std::string exact_name{};              ///< empty if densities are measured against each other
  bool against_characteristics = false;  ///< whether the exact numbers come from those
  bool has_old_levels = false;           ///< from a release that did not control the error in time
  bool all_in_doubt = false;             ///< whether a monitor doubts the whole of the finest level
  std::vector<Level> levels{};

  /// Of whatever is refined, in any unit.
  double spacing(std::size_t level) const;
  /// By the first `count` levels.
  Limit limit(const Followed& quantity, std::size_t count) const;
  Limit limit(const Followed& quantity) const { return limit(quantity, levels.size()); }

  // Once it has a level.
  std::string csv() const;
  /// The table and its conclusions, for the screen.
  std::string text() const;
  /// Why the study should not be relied on, if it should not.
  Diagnostics notices() const;
  Json details() const;
};

}  // namespace mirrorflow
