#pragma once

#include <vector>

#include "method/job.hpp"
#include "points/training.hpp"

namespace mirrorflow {

struct Comparison {
  std::vector<int> widths;
  int seeds = 8;
  Training training;  ///< with the first seed; its width is not used
};

/// The whole of `mirrorflow compare`. False if it stopped early. All ranks call it.
bool compare(const Case& problem, const Comparison& comparison, const Job& job);

}  // namespace mirrorflow
