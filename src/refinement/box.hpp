#pragma once

#include "input/choices.hpp"
#include "method/job.hpp"

namespace mirrorflow {

/// If the choices have no box, adds one that holds the mass up to the end time, and says so.
/// All ranks call it. Throws InputError.
Choices with_box(Choices choices, const Case& problem, const Job& job);

}  // namespace mirrorflow
