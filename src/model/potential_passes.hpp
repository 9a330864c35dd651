// The built-in potentials at one point of many. A `View` is a span, or a point among `Points`.
#pragma once

#include "core/passes.hpp"
#include "model/potential_terms.hpp"

namespace mirrorflow::passes {

template <class Number>
struct PointView {
  Number* first;
  std::size_t stride;
  std::size_t count;

  MIRRORFLOW_POINTWISE std::size_t size() const { return count; }
  MIRRORFLOW_POINTWISE Number& operator[](std::size_t d) const { return first[d * stride]; }
};

template <class Number>
MIRRORFLOW_POINTWISE PointView<Number> point_at(At at, std::size_t size, Number* points) {
  return {points + at.k, at.stride, size};
}

template <class View>
MIRRORFLOW_POINTWISE double largest_entry(const View& x) {
  double largest = 0;
  for (std::size_t d = 0; d < x.size(); ++d) largest = std::max(largest, std::abs(x[d]));
  return largest;
}

template <class View>
MIRRORFLOW_POINTWISE double p_norm(const View& x, double p) {
  const double largest = largest_entry(x);
  if (largest == 0) return 0;
  double sum = 0;
  for (std::size_t d = 0; d < x.size(); ++d)
    sum += std::abs(x[d]) == largest ? 1 : std::pow(std::abs(x[d]) / largest, p);
  return largest * std::pow(sum, 1 / p);
}

/// 1 − Σ θᵢ. Taking the largest weight first loses nothing when it is near 1.
template <class View>
MIRRORFLOW_POINTWISE double last_weight(const View& theta) {
  std::size_t largest = 0;
  for (std::size_t d = 1; d < theta.size(); ++d) largest = theta[largest] < theta[d] ? d : largest;
  double rest = 1 - theta[largest];
  for (std::size_t d = 0; d < theta.size(); ++d) rest -= d != largest ? theta[d] : 0;
  return rest;
}

template <class View>
MIRRORFLOW_POINTWISE double simplex_value(const View& theta) {
  double sum = 0;
  for (std::size_t d = 0; d < theta.size(); ++d) sum += entropy_term(theta[d]);
  return sum + entropy_term(last_weight(theta));
}

template <class View, class Result>
MIRRORFLOW_POINTWISE void simplex_gradient(const View& theta, const Result& omega) {
  const double last = last_weight(theta);
  for (std::size_t d = 0; d < theta.size(); ++d) omega[d] = std::log(theta[d] / last);
}

template <class View, class Result>
MIRRORFLOW_POINTWISE void simplex_inverse(const View& omega, const Result& theta) {
  double top = 0;
  for (std::size_t d = 0; d < omega.size(); ++d) top = std::max(top, omega[d]);
  double total = 0;
  for (std::size_t d = 0; d < omega.size(); ++d) total += theta[d] = std::exp(omega[d] - top);
  total += std::exp(-top);
  for (std::size_t d = 0; d < omega.size(); ++d) theta[d] /= total;
}

MIRRORFLOW_POINTWISE void slope_of_power(At at, double exponent, const double* thetas,
                                         const double* omegas, double* slopes) {
  const double off_axis = exponent * thetas[at.e] / omegas[at.e];
  slopes[at.e] = omegas[at.e] != 0 ? off_axis : exponent > 1 ? 0 : HUGE_VAL;
}

MIRRORFLOW_POINTWISE void invert_root(At at, double* x) {
  x[at.e] = x[at.e] > 0 ? 1 / std::sqrt(x[at.e]) : 0;
}

MIRRORFLOW_POINTWISE void stretch_point(At at, const double* factors, double* x) {
  x[at.e] *= factors[at.k];
}

/// Adds uᵀD⁻¹u, for the determinant of D + `factor` u uᵀ.
MIRRORFLOW_POINTWISE void add_rank_one(At at, double factor, const double* u,
                                       const double* diagonal, double* sums) {
  sums[at.k] += factor * u[at.e] * u[at.e] / diagonal[at.e];
}

/// Brings a `target` that is outside the domain back into it. That goes from a `place` inside,
/// which it overwrites, one coordinate at a time, and reflects each at the boundary.
template <class View, class Contains>
MIRRORFLOW_POINTWISE void reflect(const View& target, const View& place, const Contains& contains) {
  double sum = 0;
  for (std::size_t d = 0; d < place.size(); ++d) sum += target[d];
  if (contains(target) || std::isnan(sum)) return;
  for (std::size_t d = 0; d < place.size(); ++d) {
    const auto allows = [&](double x) {
      place[d] = x;
      return contains(place);
    };
    const double from = place[d];
    if (allows(target[d])) continue;
    double inside = from;
    double outside = target[d];
    for (int halving = 0; halving < 30; ++halving) {
      const double middle = (inside + outside) / 2;
      (allows(middle) ? inside : outside) = middle;
    }
    if (!allows(2 * inside - target[d])) place[d] = (from + inside) / 2;
    target[d] = place[d];
  }
}

// The rest is for the card. The CPU has vectorised loops, and the virtual functions of `Potential`.

/// From θ to ω or `back`, for a sum of terms.
MIRRORFLOW_POINTWISE void map_entry(At at, PotentialForm form, bool back, const double* from,
                                    double* to) {
  to[at.e] = terms::with_term(form, [&](const auto& term) {
    return back ? term.inverse(from[at.e] / form.scale) : form.scale * term.slope(from[at.e]);
  });
}

/// The same for the simplex, and for the square of a norm as in `duality_map_many`.
MIRRORFLOW_POINTWISE void map_point(At at, PotentialForm form, bool back, int size,
                                    const double* from, double* to) {
  const auto x = point_at(at, size, to);
  for (int d = 0; d < size; ++d) x[d] = point_at(at, size, from)[d] / (back ? form.scale : 1);
  double factor = back ? 1 : form.scale;
  if (form.kind == PotentialKind::simplex) {
    back ? simplex_inverse(x, x) : simplex_gradient(x, x);
  } else if (const double p = back ? form.parameter / (form.parameter - 1) : form.parameter,
             norm = p_norm(x, p);
             norm != 0) {
    for (int d = 0; d < size; ++d)
      x[d] = std::copysign(std::pow(std::abs(x[d]) / norm, p - 1), x[d]);
    factor *= (back ? 0.5 : 2) * norm;
  }
  for (int d = 0; d < size; ++d) x[d] *= factor;
}

MIRRORFLOW_POINTWISE void invert_curvature(At at, PotentialForm form, const double* thetas,
                                           double* diagonal) {
  diagonal[at.e] =
      1 / terms::with_term(form, [&](const auto& term) { return term.curvature(thetas[at.e]); });
}

/// mass · ψ(θ), for the simplex or a sum of terms.
MIRRORFLOW_POINTWISE Terms<1> weighted_value(At at, PotentialForm form, int size,
                                             const double* masses, const double* thetas) {
  const auto theta = point_at(at, size, thetas);
  double value = 0;
  if (form.kind == PotentialKind::simplex) value = simplex_value(theta);
  for (int d = 0; d < size && form.kind >= PotentialKind::square; ++d)
    value += terms::with_term(form, [&](const auto& term) { return term.value(theta[d]); });
  return {masses[at.k] * form.scale * value};
}

template <class View>
MIRRORFLOW_POINTWISE bool in_domain(const PotentialForm& form, bool in_theta, const View& x) {
  for (std::size_t d = 0; d < x.size(); ++d) {
    if (!(in_theta ? form.domain.contains(x[d]) : form.image.contains(x[d] / form.scale)))
      return false;
  }
  return !in_theta || form.kind != PotentialKind::simplex || last_weight(x) > 0;
}

MIRRORFLOW_POINTWISE void mark_outside(At at, PotentialForm form, int size, const double* omegas,
                                       double* marks) {
  if (!in_domain(form, false, point_at(at, size, omegas))) marks[at.k] = NAN;
}

MIRRORFLOW_POINTWISE void reflect_point(At at, PotentialForm form, bool in_theta, int size,
                                        double* targets, double* places) {
  reflect(point_at(at, size, targets), point_at(at, size, places),
          [&](const PointView<double>& x) { return in_domain(form, in_theta, x); });
}

}  // namespace mirrorflow::passes
