// The passes of the curvature, and of the back ends without kernels of their own.
#pragma once

#include "core/passes.hpp"

namespace mirrorflow::passes {

/// How far a difference may move a coordinate: a `fraction` of its own size, and a little more.
MIRRORFLOW_POINTWISE double room_at(double fraction, double theta) {
  return fraction * (std::abs(theta) + 0.03);
}

MIRRORFLOW_POINTWISE void shift_by_room(At at, double fraction, const double* thetas, double* shift,
                                        double* ahead, double* behind) {
  shift[at.e] = room_at(fraction, thetas[at.e]);
  ahead[at.e] = thetas[at.e] + shift[at.e];
  behind[at.e] = thetas[at.e] - shift[at.e];
}

MIRRORFLOW_POINTWISE void add_over_square(At at, double factor, const double* found,
                                          const double* shift, double* sums) {
  sums[at.e] += factor * (found[at.e] / (shift[at.e] * shift[at.e]));
}

/// A direction's length, in steps that each coordinate has room for.
MIRRORFLOW_POINTWISE void raise_length(At at, double fraction, const double* thetas, Coefficients u,
                                       double* lengths) {
  lengths[at.k] = std::max(lengths[at.k], std::abs(u[at]) / room_at(fraction, thetas[at.e]));
}

MIRRORFLOW_POINTWISE void shift_along(At at, Coefficients u, const double* lengths,
                                      const double* thetas, double* shift, double* ahead,
                                      double* behind) {
  shift[at.e] = lengths[at.k] > 0 ? u[at] / lengths[at.k] : 0;
  ahead[at.e] = thetas[at.e] + shift[at.e];
  behind[at.e] = thetas[at.e] - shift[at.e];
}

/// Adds `factor` · weight · u² to each point's sum.
MIRRORFLOW_POINTWISE void add_squares(At at, double factor, Coefficients weights, Coefficients u,
                                      double* sums) {
  sums[at.k] += factor * weights[at] * u[at] * u[at];
}

MIRRORFLOW_POINTWISE void add_coefficients(At at, double factor, Coefficients terms, double* sums) {
  sums[at.e] += factor * terms[at];
}

MIRRORFLOW_POINTWISE void add_products(At at, double factor, Coefficients first,
                                       const double* second, double* sums) {
  sums[at.e] += factor * first[at] * second[at.e];
}

MIRRORFLOW_POINTWISE Terms<1> difference_of_squares(At at, const double* masses, const double* u,
                                                    const double* v) {
  return {masses[at.k] * (u[at.e] - v[at.e]) * (u[at.e] + v[at.e])};
}

/// A number that is not finite reaches infinitely far.
MIRRORFLOW_POINTWISE Largest signed_reach(At at, double sign, const double* x) {
  return {{std::abs(x[at.e]) < HUGE_VAL ? sign * x[at.e] : HUGE_VAL}};
}

/// The gradient of a ridge unit in its weights is x times a factor for each point.
MIRRORFLOW_POINTWISE void add_ridge_slopes(At at, double weight, const double* factors,
                                           const double* x, double* sums) {
  sums[at.e] = std::fma(weight, factors[at.k] * x[at.d], sums[at.e]);
}

}  // namespace mirrorflow::passes
