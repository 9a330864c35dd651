#pragma once

#include "input/case.hpp"

namespace mirrorflow {

/// The field.tolerance of a case on the mesh that gives none. It follows the error of the mesh, and
/// a `factor` below 1 asks for that much more.
double default_tolerance(const Case& problem, double factor = 1);

/// What that comes to on the finest meshes.
double tightest_default_tolerance(const Case& problem);

}  // namespace mirrorflow
