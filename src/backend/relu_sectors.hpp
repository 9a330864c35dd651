#pragma once

#include "backend/broken_line_sums.hpp"

namespace mirrorflow {

using ReluSectors = BrokenLineSums;

}  // namespace mirrorflow
