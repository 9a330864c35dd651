// The passes of the steps without noise, of their errors, and of a row of the history.
#pragma once

#include "core/passes.hpp"

namespace mirrorflow::passes {

MIRRORFLOW_POINTWISE void wrap(At at, double lower, double upper, double* x) {
  x[at.e] -= (upper - lower) * std::floor((x[at.e] - lower) / (upper - lower));
}

/// Of x, of its square, and of the square of its change.
MIRRORFLOW_POINTWISE Terms<3> spread_and_change(At at, const double* masses, const double* x,
                                                const double* later) {
  const double way = later[at.e] - x[at.e];
  return {masses[at.k] * x[at.e], masses[at.k] * x[at.e] * x[at.e], masses[at.k] * way * way};
}

/// The square, or else the size up to `most`.
MIRRORFLOW_POINTWISE Terms<1> scaled_error(At at, bool squared, double most, const double* masses,
                                           const double* factors, const double* errors) {
  const double size = std::min(std::abs(factors[at.d] * errors[at.e]), most);
  return {masses[at.k] * size * (squared ? size : 1)};
}

// The log-density at cusps: see compression.hpp.

MIRRORFLOW_POINTWISE void add_cusp_stage(At at, double weight, const double* curvatures,
                                         const double* metric, double* mean_curvatures,
                                         double* mean_products) {
  mean_curvatures[at.e] += weight * curvatures[at.e];
  mean_products[at.e] += curvatures[at.e] != 0 ? weight * curvatures[at.e] * metric[at.e] : 0;
}

struct StepEnd {
  const double* omegas;
  const double* thetas;
  const double* velocities;
};

MIRRORFLOW_POINTWISE void compress_at_cusp(At at, double step, StepEnd from, StepEnd to,
                                           const double* mean_curvatures,
                                           const double* mean_products, double* logarithms) {
  const double before = from.omegas[at.e];
  const double after = to.omegas[at.e];
  if (!(std::abs(after - before) > 0.5 * std::max(std::abs(before), std::abs(after)))) {
    logarithms[at.k] += step * mean_products[at.e];
    return;
  }
  // Where the speed changes little, it is nearly linear in θ, though not in the time.
  const double rise = to.thetas[at.e] - from.thetas[at.e];
  const double first = from.velocities[at.e];
  const double ratio = to.velocities[at.e] / first;
  const bool steady = ratio > 0.5 && ratio < 2 && rise * first > 0;
  const double per_rise =
      steady ? (1 + 8 / (1 + ratio) + 1 / ratio) / (6 * first) : step / (after - before);
  logarithms[at.k] += mean_curvatures[at.e] * rise * per_rise;
}

// Newton's method in s = ω + κθ: see implicit_step.cpp.

MIRRORFLOW_POINTWISE void cap(At at, double most, double* x) { x[at.e] = std::min(x[at.e], most); }

MIRRORFLOW_POINTWISE void linearise(At at, double least, double eta, const double* curvatures,
                                    Coefficients metric, double* kappas, double* shares) {
  kappas[at.e] = least + std::max(0.0, eta * curvatures[at.e]);
  shares[at.e] = 1 / (1 + kappas[at.e] * metric[at]);
}

MIRRORFLOW_POINTWISE double quick_power(double x, double exponent) {
  if (exponent > 16 || exponent != std::floor(exponent))
    return exponent == 0.5 ? std::sqrt(x) : std::pow(x, exponent);
  double product = 1;
  for (int k = 0; k < exponent; ++k) product *= x;
  return product;
}

/// Where |ω| goes as |θ|^(1 + `steepness`), and the steepness is positive.
struct Cusp {
  double steepness;
  double usual_omega;  ///< with the next, a point of that curve
  double usual_theta;
  double small;  ///< the share of ω up to which a change is linear
};

/// Takes a change from s, of which `in_omega` is the linear part in ω. If θ grows by the factor r
/// from a known point, |s| = r (|ω| r^steepness + κ |θ|). That is convex, so Newton's method falls
/// to the root from where either term alone is |s|.
MIRRORFLOW_POINTWISE void subtract_on_cusp(At at, Cusp cusp, const double* changes,
                                           const double* in_omega, const double* kappas,
                                           const double* thetas, double* omegas) {
  double& omega = omegas[at.e];
  if (std::abs(in_omega[at.e]) < cusp.small * std::abs(omega) || kappas[at.e] == 0) {
    omega -= in_omega[at.e];
    return;
  }
  const double s = omega + kappas[at.e] * thetas[at.e] - changes[at.e];
  const bool off_axis = std::abs(omega) > 1e-250 && thetas[at.e] != 0;
  const double known = off_axis ? std::abs(omega) : cusp.usual_omega;
  const double linear = kappas[at.e] * (off_axis ? std::abs(thetas[at.e]) : cusp.usual_theta);
  double r = std::abs(s) / linear;
  double ratio = known * quick_power(r, cusp.steepness);  // of the new |ω| to r
  if (ratio > linear) {
    r = quick_power(std::abs(s) / known, 1 / (1 + cusp.steepness));
    ratio = std::abs(s) / r;
  }
  for (int iteration = 0; iteration < 30; ++iteration) {
    const double fall =
        (r * (ratio + linear) - std::abs(s)) / (ratio * (1 + cusp.steepness) + linear);
    const bool falling = fall > 1e-6 * r;
    r -= fall;
    ratio = known * quick_power(r, cusp.steepness);
    if (!falling) break;
  }
  omega = std::copysign(r * ratio, s);
}

// For a row of the history. A mark is 1 or 0, for each point.

MIRRORFLOW_POINTWISE void mark_beyond(At at, double lower, double upper, const double* x,
                                      double* marks) {
  marks[at.k] = x[at.e] < lower || x[at.e] > upper ? 1 : marks[at.k];
}

MIRRORFLOW_POINTWISE void mark_near_zero(At at, double near, const double* x, double* marks) {
  marks[at.k] = std::abs(x[at.e]) < near ? 1 : marks[at.k];
}

MIRRORFLOW_POINTWISE Terms<1> marked_excess(At at, const double* masses, const double* marks,
                                            const double* x, double level) {
  return {marks[at.k] != 0 ? masses[at.k] * std::max(x[at.k] - level, 0.0) : 0};
}

MIRRORFLOW_POINTWISE Terms<1> total(At at, const double* x) { return {x[at.e]}; }

MIRRORFLOW_POINTWISE Terms<1> weighted_root(At at, const double* masses, const double* x) {
  return {masses[at.k] * std::sqrt(x[at.e])};
}

MIRRORFLOW_POINTWISE Largest negative(At at, const double* x) { return {{-x[at.e]}}; }

}  // namespace mirrorflow::passes
