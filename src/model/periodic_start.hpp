// A start on periodic axes: what lies beyond one side of the box comes in at the other.
#pragma once

#include <memory>
#include <vector>

#include "mirrorflow/model.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

struct Periods {
  Region box;
  std::vector<int> axes;                    ///< those that are periodic
  std::shared_ptr<const Potential> mirror;  ///< null if the box is in θ, and not in ω

  double length(int d) const { return box.upper[d] - box.lower[d]; }
  /// Replaces θ by its image in the box.
  void wrap(Vector theta) const;
};

/// The start itself if it lies within the periods, or is a formula, which is given on the box.
std::shared_ptr<const InitialDensity> wrapped_around(std::shared_ptr<const InitialDensity> start,
                                                     const Periods& periods);

}  // namespace mirrorflow
