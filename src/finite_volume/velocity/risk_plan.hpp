#pragma once

#include "finite_volume/velocity/error_probe.hpp"
#include "finite_volume/velocity/plan.hpp"

namespace mirrorflow {

/// Chooses the data's quadrature, unless the plan's report has one. If `compress` is set and it
/// pays, it also chooses the modes that stand for it.
void plan_risk(const Case& problem, const ErrorProbe& probe, bool compress, FieldPlan& plan);

}  // namespace mirrorflow
