// A diffusion tensor as a sum of diffusions along directions of the lattice, none with a negative
// weight (Selling 1874; Fehrenbach and Mirebeau 2014).
#pragma once

#include <vector>

#include "core/block.hpp"
#include "core/small_matrix.hpp"

namespace mirrorflow {

struct WeightedStep {
  Index step;  ///< its last entry that is not zero is positive
  double weight;
};

/// D = Σ weight · step stepᵀ, in two or three dimensions. No step is longer than `reach` along an
/// axis. If D needs longer ones, a weight is negative.
std::vector<WeightedStep> selling_decomposition(const Matrix& tensor, int dimension, int reach);

}  // namespace mirrorflow
