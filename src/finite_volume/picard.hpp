#pragma once

#include <memory>

#include "finite_volume/upwind.hpp"

namespace mirrorflow {

/// The fixed-point iteration in path space, as the method's `prepare`. Each sweep transports the
/// start under the velocity of the last one's predictions h(t), and records the predictions that
/// result. The run then follows the path on which they settle. The sweeps are not saved, so a
/// resumed run repeats them. Throws RunError if they run out.
std::unique_ptr<Method> with_picard_iteration(std::unique_ptr<Upwind> solver);

}  // namespace mirrorflow
