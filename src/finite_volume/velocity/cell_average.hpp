#pragma once

#include "core/block.hpp"
#include "model/energy.hpp"

namespace mirrorflow {

/// The mean of W over the cell that lies `offset` cells from the origin's. W may have an
/// integrable singularity at zero. Throws InputError if it has a worse one.
double cell_average(const Energy& energy, const Index& offset, const Point& widths);

}  // namespace mirrorflow
