// The errors that a run along the characteristics states.
#pragma once

#include <functional>
#include <optional>

#include "method/error_bounds.hpp"
#include "method/warnings.hpp"
#include "points/characteristics/step_log.hpp"

namespace mirrorflow {

/// From smaller runs that repeat this one's steps, with other points, shorter steps or finer data:
/// see docs/method.md. `last` and `sets` are the run's at the last mark. Empty if `stop`
/// ended the work. All ranks call it.
std::optional<ErrorBounds> estimate_point_errors(const Dynamics& dynamics, const Sampler& start,
                                                 const std::vector<Mark>& marks, const Record& last,
                                                 const PointSets& sets, Warnings& warnings,
                                                 const std::function<bool()>& stop);

}  // namespace mirrorflow
