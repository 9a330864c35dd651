// What a convergence study makes of its levels: orders, limits, notices and their text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mesh/cell_array.hpp"
#include "output/summary.hpp"
#include "study/distance.hpp"

namespace mirrorflow {

struct Level {
  std::string folder;
  Index cells{};
  long steps = 0;
  double step_size = 0;  ///< the mean
  double spacing = 0;    ///< of whatever is refined, in any unit
  double seconds = 0;
  double risk = 0;
  double energy = 0;
  /// Against the exact solution, or else against the level before.
  std::optional<Norms> error{};
};

/// What the finest level tells of a number, beyond its value.
struct Assessment {
  double floor = 0;  ///< the error from the box and the velocity, which refinement does not show
  double order = 1;  ///< the highest that may be assumed
  bool in_doubt = false;
};

/// A number at zero spacing.
struct Limit {
  double value = 0;
  double uncertainty = 0;  ///< NaN if the study cannot vouch for the value
  double floor = 0;        ///< the part of that which refinement does not shrink
  bool asymptotic = false;
};

struct ConvergenceTable {
  bool in_time = false;
  int design_order = 2;
  std::string exact_name{};  ///< empty if levels are measured against each other
  std::optional<double> exact_risk{};
  bool has_risk = false;
  bool has_energy = false;  ///< a free energy that is more than the risk
  Assessment risk{};
  Assessment energy{};
  bool has_old_levels = false;  ///< from a release that did not control the error in time
  std::vector<Level> levels{};
  std::optional<double> exact_energy{};
  bool against_characteristics = false;  ///< whether the exact numbers come from those

  std::string csv() const;
  /// The table and its conclusions, for the screen.
  std::string text() const;
  /// Of the risk, or without data of the energy. It needs two levels.
  Limit main_limit() const;
  /// Why the study should not be relied on, if it should not.
  Diagnostics notices() const;
  Json details() const;
};

}  // namespace mirrorflow
