#pragma once

#include "core/passes.hpp"

namespace mirrorflow::passes {

MIRRORFLOW_POINTWISE Terms<2> offset_powers(At at, const double* masses, const double* x,
                                            const double* origin) {
  const double offset = x[at.e] - origin[at.d];
  return {masses[at.k] * offset, masses[at.k] * offset * offset};
}

MIRRORFLOW_POINTWISE Terms<1> offset_product(At at, const double* masses, const double* x,
                                             double x_origin, const double* y, double y_origin) {
  return {masses[at.k] * (x[at.k] - x_origin) * (y[at.k] - y_origin)};
}

}  // namespace mirrorflow::passes
