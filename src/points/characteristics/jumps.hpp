#pragma once

#include "points/characteristics/integrator.hpp"

namespace mirrorflow {

/// Whether some noisy points have crossed a jump of the confinement in the last step. A jump would
/// hold noise back, but has no gradient for the steps to feel. All ranks call it.
bool crossed_jump(const Dynamics& dynamics, const PointIntegrator& integrator);

}  // namespace mirrorflow
