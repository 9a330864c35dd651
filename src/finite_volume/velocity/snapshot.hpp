#pragma once

#include <vector>

namespace mirrorflow {

/// What fixes the velocity at the nodes at one time. It is the same on any number of ranks.
struct Snapshot {
  double time = 0;
  std::vector<std::vector<double>> coefficients;  ///< of each coupling's features
};

}  // namespace mirrorflow
