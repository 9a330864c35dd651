// The logistic function and its relatives, in forms that neither overflow nor cancel.
#pragma once

#include <algorithm>
#include <cmath>

namespace mirrorflow {

inline double sigmoid(double z) {
  const double e = std::exp(-std::abs(z));
  return (z < 0 ? e : 1) / (1 + e);
}

inline double softplus(double z) { return std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z))); }

/// t log t, with its limit at 0.
inline double entropy_term(double t) { return t == 0 ? 0 : t * std::log(t); }

inline double logit(double p) { return std::log(p / (1 - p)); }

}  // namespace mirrorflow
