#pragma once

#include "formula/formula.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

/// Null if the start is of another type.
const Formula* formula_of(const InitialDensity& start);

}  // namespace mirrorflow
