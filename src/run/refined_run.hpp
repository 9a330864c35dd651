#pragma once

#include "run/run_case.hpp"

namespace mirrorflow {

/// The whole of `mirrorflow run`: `run_case` on finer and finer levels, of which the folder keeps
/// the last. All ranks call it.
RunOutcome run_refined(const Case& problem, const Job& job, const RunHooks& hooks = {});

}  // namespace mirrorflow
