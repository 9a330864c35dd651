#pragma once

#include "input/case.hpp"
#include "method/job.hpp"

namespace mirrorflow {

/// If the case has no box, adds one that holds the mass up to the end time, and says so.
/// All ranks call it. Throws InputError.
/// With `start_only` it holds the start alone, which takes no search.
Case with_box(Case problem, const Job& job, bool start_only = false);

/// The box with each side moved to the wanted one's, rounded outward, as far as the potential and
/// the energy are defined.
Region moved_toward(const Case& problem, Region box, const Region& wanted);

}  // namespace mirrorflow
