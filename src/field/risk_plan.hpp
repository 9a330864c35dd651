#pragma once

#include "field/plan.hpp"
#include "field/trials.hpp"

namespace mirrorflow {

/// Chooses the data's quadrature and, if `compress` is set and it pays, the modes that stand for
/// it.
void plan_risk(Case& problem, const Bench& bench, bool compress, FieldPlan& plan);

}  // namespace mirrorflow
