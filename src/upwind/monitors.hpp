#pragma once

#include "case/case.hpp"
#include "method/warnings.hpp"
#include "mirrorflow/run.hpp"
#include "transport/diffusion.hpp"

namespace mirrorflow {

/// Warns of a state that should not be trusted. `diffusion` is null without a temperature.
void monitor_state(const Case& problem, const Record& record, const Diffusion* diffusion,
                   Warnings& warnings);

}  // namespace mirrorflow
