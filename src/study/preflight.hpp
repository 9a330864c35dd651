#pragma once

#include "case/case.hpp"
#include "core/communicator.hpp"

namespace mirrorflow {

/// Throws the InputError that a run of the case would throw as it sets up, but quickly and without
/// output, so that a study can refuse before it has replaced any results. All ranks call it.
void preflight(Case problem, const Communicator& ranks);

}  // namespace mirrorflow
