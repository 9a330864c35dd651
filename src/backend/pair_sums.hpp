#pragma once

#include "backend/backend.hpp"
#include "model/interaction_kernel.hpp"

namespace mirrorflow {

/// The sums of an interaction, on the CPU. Its rows are the partners. A point that is the partner
/// itself counts where W is finite there, as a quadrature of the density needs.
std::unique_ptr<Backend> pair_sums(const InteractionKernel& kernel);

}  // namespace mirrorflow
