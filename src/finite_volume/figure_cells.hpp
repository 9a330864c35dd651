#pragma once

#include <array>

namespace mirrorflow {

/// The fewest cells along a side on which a run that chooses its size ends, so that it can be
/// drawn.
constexpr int figure_cells(int dimension) { return std::array{192, 80, 32}.at(dimension - 1); }

}  // namespace mirrorflow
