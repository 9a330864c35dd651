#pragma once

#include <memory>

#include "finite_volume/velocity/error_probe.hpp"
#include "velocity/modes.hpp"

namespace mirrorflow {

/// For the modes' units at a rank's examples.
inline constexpr std::size_t most_modal_table_bytes = std::size_t{224} << 20;

/// The risk with h projected on some modes, and on the labels' own direction ∂ℓ(y, 0).
///
/// The features are E[b(x) σ(x, ·)] for an orthonormal basis b of those. This is a Galerkin method:
/// its error is the product of what the basis misses in h and in ∇σ, so a hundred modes do the work
/// of a thousand points, and the velocity is still the gradient of the risk that it reports.
///
/// With a cross approximation, the features are mixed from its inputs and the ranks share the
/// examples. All ranks call it.
std::unique_ptr<Coupling> modal_risk(const Risk& risk, const Modes& modes,
                                     const CrossApproximation* cross, const ErrorProbe& probe);

}  // namespace mirrorflow
