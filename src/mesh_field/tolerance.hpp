#pragma once

#include "case/case.hpp"

namespace mirrorflow {

/// The field.tolerance of a case on the mesh that gives none.
double default_tolerance(const Case& problem);

}  // namespace mirrorflow
