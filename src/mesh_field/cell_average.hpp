#pragma once

#include "mesh/plane.hpp"
#include "model/formula.hpp"

namespace mirrorflow {

/// The mean of W(|θ|) over the cell that lies `offset` cells from the origin's. W may have an
/// integrable singularity at zero. Throws InputError if it has a worse one.
double cell_average(const Formula& kernel, const Index& offset, const Point& widths);

}  // namespace mirrorflow
