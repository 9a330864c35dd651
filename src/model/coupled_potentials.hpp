// The potentials that are not built from one function of each coordinate.
#pragma once

#include <memory>
#include <vector>

#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// ½θᵀAθ, for a positive-definite A.
std::shared_ptr<const Potential> quadratic_potential(std::size_t size, std::vector<double> matrix);

/// ‖θ‖ₚ².
std::shared_ptr<const Potential> norm_squared_potential(double p);

/// The entropy of the weights θ₁, θ₂, … and 1 − Σ θᵢ.
std::shared_ptr<const Potential> simplex_potential(std::size_t size);

}  // namespace mirrorflow
