// What earlier releases stored, brought up to date as it is loaded. No other code knows of them.
#pragma once

#include "output/summary.hpp"

namespace mirrorflow {

/// Each leaves today's as it is.
void migrate_summary(Json& summary);
/// Of a checkpoint or a state.
void migrate_description(Json& description);

}  // namespace mirrorflow
