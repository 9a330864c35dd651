#pragma once

#include "mesh_field/error_probe.hpp"
#include "mesh_field/plan.hpp"

namespace mirrorflow {

/// Chooses the data's quadrature and, if `compress` is set and it pays, the modes that stand for
/// it.
void plan_risk(Case& problem, const ErrorProbe& probe, bool compress, FieldPlan& plan);

}  // namespace mirrorflow
