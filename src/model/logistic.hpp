// The logistic function and its relatives, in forms that neither overflow nor cancel.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/passes.hpp"

namespace mirrorflow {

MIRRORFLOW_POINTWISE double sigmoid(double z) {
  const double e = std::exp(-std::abs(z));
  return (z < 0 ? e : 1) / (1 + e);
}

MIRRORFLOW_POINTWISE double softplus(double z) {
  return std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z)));
}

/// t log t, with its limit at 0.
MIRRORFLOW_POINTWISE double entropy_term(double t) { return t == 0 ? 0 : t * std::log(t); }

MIRRORFLOW_POINTWISE double logit(double p) { return std::log(p / (1 - p)); }

}  // namespace mirrorflow
