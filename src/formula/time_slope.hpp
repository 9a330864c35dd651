#pragma once

#include <functional>
#include <span>

#include "formula/formula.hpp"

namespace mirrorflow {

using TimeSlope = std::function<void(const Points& points, double time, std::span<double> slopes)>;

/// The exact derivative in t of a formula that has that variable, and no other clock.
TimeSlope time_slope(const Formula& formula);

}  // namespace mirrorflow
