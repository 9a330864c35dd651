#pragma once

#include <memory>

#include "input/case.hpp"
#include "method/method.hpp"

namespace mirrorflow {

/// Mass that rests on a kink or a cusp, or slides along one, is given the velocity of one side of
/// it, and so seems to dissipate. The method that this returns leaves the dissipation empty unless
/// the energy's fall bears it out. Noise keeps mass from resting, so a noisy case is left as it is.
std::unique_ptr<Method> with_dissipation_checked(const Model& model, std::unique_ptr<Method> inner);

}  // namespace mirrorflow
