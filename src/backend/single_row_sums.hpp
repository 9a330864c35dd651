#pragma once

#include "backend/backend.hpp"

namespace mirrorflow {

/// For a training's single examples, which are not worth arranging the points for matrix products.
/// The unit has one output. The points are on the CPU, and get no curvature.
std::unique_ptr<Backend> single_row_sums(const Unit& unit);

}  // namespace mirrorflow
