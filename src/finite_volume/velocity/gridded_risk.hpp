#pragma once

#include <memory>

#include "velocity/coupling.hpp"

namespace mirrorflow {

/// The risk with h interpolated at the examples from a lattice of the inputs. The loss's slopes go
/// back to the nodes by the transpose, so the velocity is still the gradient of the risk. It needs
/// next to no set-up.
///
/// `spacing` is in standard deviations of each input. Null if that takes more than `most_nodes`, or
/// if there are several outputs or over three inputs.
std::unique_ptr<Coupling> gridded_risk(const Risk& risk, double spacing, std::size_t most_nodes);

}  // namespace mirrorflow
