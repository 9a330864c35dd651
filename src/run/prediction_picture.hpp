#pragma once

#include <functional>
#include <span>
#include <vector>

#include "input/case.hpp"

namespace mirrorflow {

/// h at some inputs, which follow each other. It must give every rank the same numbers.
using Predictor = std::function<std::vector<double>(std::span<const double>)>;

/// h on the grid of a frame. Each input costs a pass over the whole ensemble, so with two inputs a
/// smooth h is interpolated from far fewer, if that is right to `field.tolerance`.
std::vector<double> prediction_picture(const Case& problem, std::span<const double> grid,
                                       const Predictor& predict);

}  // namespace mirrorflow
