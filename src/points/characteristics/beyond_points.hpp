#pragma once

#include "core/communicator.hpp"
#include "formula/formula.hpp"
#include "velocity/point_set.hpp"

namespace mirrorflow {

/// A bound on what the mass beyond the points adds to a formula's mean. It is zero if many points
/// share in that mean, since the sets' scatter then shows its error. All ranks call it.
double error_beyond_points(const Formula& observed, const PointSets& sets,
                           const Communicator& ranks);

}  // namespace mirrorflow
