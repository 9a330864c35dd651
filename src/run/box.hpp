#pragma once

#include "case/case.hpp"
#include "run/job.hpp"

namespace mirrorflow {

/// If the case leaves the box out, chooses one that holds the mass up to the end time, and says so.
/// All ranks call it. Throws InputError.
void settle_box(Case& problem, const Job& job);

}  // namespace mirrorflow
