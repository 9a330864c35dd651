// A diffusion tensor as a sum of diffusions along directions of the lattice, none with a negative
// weight (Selling 1874; Fehrenbach and Mirebeau 2014).
#pragma once

#include <array>

#include "mesh/cell_array.hpp"

namespace mirrorflow {

struct WeightedStep {
  Index step;  ///< it points up, or to the right
  double weight;
};

/// D = Σ weight · step stepᵀ, for D given as (D₁₁, D₁₂, D₂₂). No step is longer than `reach` along
/// an axis. If D needs longer ones, a weight is negative.
std::array<WeightedStep, 3> selling_decomposition(const std::array<double, 3>& tensor, int reach);

}  // namespace mirrorflow
