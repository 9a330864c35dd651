// Which level to solve next, from those that have been solved.
#pragma once

#include <optional>
#include <span>

#include "refinement/level.hpp"

namespace mirrorflow {

struct NextLevel {
  Case level;
  /// Whether it is likely to be the result, or takes too long to be solved without checkpoints.
  bool worth_writing = true;
  double most_work = HUGE_VAL;  ///< of its steps, beyond which it is given up
  bool last = false;            ///< whether it is the result, whatever happens
};

/// Empty if the latest of the levels is the result.
std::optional<NextLevel> next_level(const Case& problem, std::span<const TriedLevel> levels);

/// The `ways_to_solve` that are still to be tried.
std::vector<Case> untried_ways(const Case& problem, std::span<const TriedLevel> levels);

}  // namespace mirrorflow
