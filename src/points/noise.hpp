#pragma once

#include "core/point.hpp"
#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// Adds normal noise of covariance `variance` · H to `sums`, given standard normal numbers, which
/// it uses up. H is ∇²ψ averaged over the reach of the noise itself, which differs from ∇²ψ(θ) by
/// O(variance) where that is smooth.
void add_noise(const Potential& potential, const Points& thetas, const Points& omegas,
               Points& normals, double variance, Points& sums);

}  // namespace mirrorflow
