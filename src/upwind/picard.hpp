#pragma once

#include <functional>
#include <vector>

#include "upwind/upwind.hpp"

namespace mirrorflow {

/// The fixed-point iteration in path space. Each iteration transports the start under the velocity
/// of the last one's predictions h(t), and records the predictions that result.
///
/// `after_iteration` gets each residual, the largest over time of the root mean square change in
/// h. `stop` is asked before every step, and if it says so the result is false.
/// Once the path has converged, the solver is left at time zero, following it, and the result is
/// true. Throws RunError if the iterations run out.
bool iterate_paths(Upwind& solver, const std::function<void(double residual)>& after_iteration,
                   const std::function<bool()>& stop);

}  // namespace mirrorflow
