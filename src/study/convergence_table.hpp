// What a convergence study makes of its levels: orders, limits, notices and their text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/summary.hpp"
#include "mesh/plane.hpp"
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

struct ConvergenceTable {
  bool in_time = false;
  int design_order = 2;
  std::string exact_name{};  ///< empty if levels are measured against each other
  std::optional<double> exact_risk{};
  bool has_risk = false;
  bool has_energy = false;  ///< a free energy that is more than the risk
  /// What the velocity's tolerance may do to the risk or the energy. Refinement does not shrink it.
  double floor = 0;
  std::vector<Level> levels{};

  std::string csv() const;
  /// The table and its conclusions, for the screen.
  std::string text() const;
  /// Why the levels are not in the asymptotic range, if they are not.
  std::vector<std::string> notices() const;
  Json details() const;
};

}  // namespace mirrorflow
