// The terms of the separable potentials, where t is one coordinate of θ and w the same one of ω.
#pragma once

#include <cmath>

#include "core/array_sums.hpp"
#include "model/logistic.hpp"
#include "model/potential_form.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow::terms {

inline constexpr Interval reals{};
inline constexpr Interval positives{0, reals.upper};
inline constexpr Interval negatives{reals.lower, 0};
inline constexpr Interval fractions{0, 1};

inline void logit_many(std::size_t n, const double* p, double* result) {
  for (std::size_t k = 0; k < n; ++k) result[k] = p[k] / (1 - p[k]);
  log_many(n, result, result);
}

inline void sigmoid_many(std::size_t n, const double* z, double* result) {
  for (std::size_t k = 0; k < n; ++k) result[k] = -z[k];
  exp_many(n, result, result);
  for (std::size_t k = 0; k < n; ++k) result[k] = 1 / (1 + result[k]);
}

struct Square {
  static constexpr PotentialKind kind = PotentialKind::square;
  static constexpr Interval domain = reals, image = reals;
  double factor;
  MIRRORFLOW_POINTWISE double value(double t) const { return factor * t * t / 2; }
  MIRRORFLOW_POINTWISE double slope(double t) const { return factor * t; }
  MIRRORFLOW_POINTWISE double inverse(double w) const { return 1 / factor * w; }
  MIRRORFLOW_POINTWISE double curvature(double /*t*/) const { return factor; }
  void inverses(std::size_t n, const double* w, double* t) const {
    combine_arrays({{{1 / factor, w}}}, {t, n}, Device::cpu);
  }
};

struct Power {
  static constexpr PotentialKind kind = PotentialKind::power;
  static constexpr Interval domain = reals, image = reals;
  double p;
  MIRRORFLOW_POINTWISE double value(double t) const { return std::pow(std::abs(t), p); }
  MIRRORFLOW_POINTWISE double slope(double t) const {
    return std::copysign(p * std::pow(std::abs(t), p - 1), t);
  }
  MIRRORFLOW_POINTWISE double inverse(double w) const {
    return std::copysign(std::pow(std::abs(w) / p, 1 / (p - 1)), w);
  }
  MIRRORFLOW_POINTWISE double curvature(double t) const {
    return p * (p - 1) * std::pow(std::abs(t), p - 2);
  }
  void slopes(std::size_t n, const double* t, double* w) const {
    signed_power_many(n, t, 1, p - 1, p, w);
  }
  void inverses(std::size_t n, const double* w, double* t) const {
    signed_power_many(n, w, 1 / p, 1 / (p - 1), 1, t);
  }
};

struct QuasiNorm {
  static constexpr PotentialKind kind = PotentialKind::quasi_norm;
  static constexpr Interval domain = positives, image = negatives;
  double p;
  MIRRORFLOW_POINTWISE double value(double t) const { return -std::pow(t, p); }
  MIRRORFLOW_POINTWISE double slope(double t) const { return -p * std::pow(t, p - 1); }
  MIRRORFLOW_POINTWISE double inverse(double w) const { return std::pow(-w / p, 1 / (p - 1)); }
  MIRRORFLOW_POINTWISE double curvature(double t) const { return p * (1 - p) * std::pow(t, p - 2); }
  void inverses(std::size_t n, const double* w, double* t) const {
    for (std::size_t k = 0; k < n; ++k) t[k] = -p / w[k];
    signed_power_many(n, t, 1, 1 / (1 - p), 1, t);
  }
};

struct Shannon {
  static constexpr PotentialKind kind = PotentialKind::shannon;
  static constexpr Interval domain = positives, image = reals;
  static MIRRORFLOW_POINTWISE double value(double t) { return entropy_term(t) - t; }
  static MIRRORFLOW_POINTWISE double slope(double t) { return std::log(t); }
  static MIRRORFLOW_POINTWISE double inverse(double w) { return std::exp(w); }
  static MIRRORFLOW_POINTWISE double curvature(double t) { return 1 / t; }
  static constexpr auto slopes = log_many, inverses = exp_many;
};

struct Bit {
  static constexpr PotentialKind kind = PotentialKind::bit;
  static constexpr Interval domain = fractions, image = reals;
  static MIRRORFLOW_POINTWISE double value(double t) {
    return entropy_term(t) + entropy_term(1 - t);
  }
  static MIRRORFLOW_POINTWISE double slope(double t) { return logit(t); }
  static MIRRORFLOW_POINTWISE double inverse(double w) { return sigmoid(w); }
  static MIRRORFLOW_POINTWISE double curvature(double t) { return 1 / (t * (1 - t)); }
  static constexpr auto slopes = logit_many, inverses = sigmoid_many;
};

struct Burg {
  static constexpr PotentialKind kind = PotentialKind::burg;
  static constexpr Interval domain = positives, image = negatives;
  static MIRRORFLOW_POINTWISE double value(double t) { return -std::log(t); }
  static MIRRORFLOW_POINTWISE double slope(double t) { return -1 / t; }
  static MIRRORFLOW_POINTWISE double inverse(double w) { return -1 / w; }
  static MIRRORFLOW_POINTWISE double curvature(double t) { return 1 / (t * t); }
};

struct Hellinger {
  static constexpr PotentialKind kind = PotentialKind::hellinger;
  static constexpr Interval domain{-1, 1}, image = reals;
  static MIRRORFLOW_POINTWISE double root(double t) { return std::sqrt((1 - t) * (1 + t)); }
  static MIRRORFLOW_POINTWISE double value(double t) { return -root(t); }
  static MIRRORFLOW_POINTWISE double slope(double t) { return t / root(t); }
  static MIRRORFLOW_POINTWISE double inverse(double w) {
    return std::abs(w) > 1e100 ? std::copysign(1.0, w) : w / std::sqrt(1 + w * w);
  }
  static MIRRORFLOW_POINTWISE double curvature(double t) { return std::pow(root(t), -3); }
};

struct Exponential {
  static constexpr PotentialKind kind = PotentialKind::exponential;
  static constexpr Interval domain = reals, image = positives;
  static MIRRORFLOW_POINTWISE double value(double t) { return std::exp(t); }
  static MIRRORFLOW_POINTWISE double slope(double t) { return std::exp(t); }
  static MIRRORFLOW_POINTWISE double inverse(double w) { return std::log(w); }
  static MIRRORFLOW_POINTWISE double curvature(double t) { return std::exp(t); }
  static constexpr auto slopes = exp_many, inverses = log_many;
};

struct Inverse {
  static constexpr PotentialKind kind = PotentialKind::inverse;
  static constexpr Interval domain = positives, image = negatives;
  static MIRRORFLOW_POINTWISE double value(double t) { return 1 / t; }
  static MIRRORFLOW_POINTWISE double slope(double t) { return -1 / (t * t); }
  static MIRRORFLOW_POINTWISE double inverse(double w) { return 1 / std::sqrt(-w); }
  static MIRRORFLOW_POINTWISE double curvature(double t) { return 2 / (t * t * t); }
};

struct Softplus {
  static constexpr PotentialKind kind = PotentialKind::softplus;
  static constexpr Interval domain = reals, image = fractions;
  static MIRRORFLOW_POINTWISE double value(double t) { return softplus(t); }
  static MIRRORFLOW_POINTWISE double slope(double t) { return sigmoid(t); }
  static MIRRORFLOW_POINTWISE double inverse(double w) { return logit(w); }
  static MIRRORFLOW_POINTWISE double curvature(double t) { return sigmoid(t) * sigmoid(-t); }
  static constexpr auto slopes = sigmoid_many, inverses = logit_many;
};

struct Gamma {
  static constexpr PotentialKind kind = PotentialKind::gamma;
  static constexpr Interval domain = negatives, image = positives;
  static MIRRORFLOW_POINTWISE double value(double t) { return -std::log(-t); }
  static MIRRORFLOW_POINTWISE double slope(double t) { return -1 / t; }
  static MIRRORFLOW_POINTWISE double inverse(double w) { return -1 / w; }
  static MIRRORFLOW_POINTWISE double curvature(double t) { return 1 / (t * t); }
};

struct Hypentropy {
  static constexpr PotentialKind kind = PotentialKind::hypentropy;
  static constexpr Interval domain = reals, image = reals;
  double beta;
  MIRRORFLOW_POINTWISE double value(double t) const { return t * slope(t) - radius(t); }
  MIRRORFLOW_POINTWISE double slope(double t) const { return std::asinh(t / beta); }
  MIRRORFLOW_POINTWISE double inverse(double w) const { return beta * std::sinh(w); }
  MIRRORFLOW_POINTWISE double curvature(double t) const { return 1 / radius(t); }
  /// The slow `hypot` is needed only where the squares overflow or vanish.
  MIRRORFLOW_POINTWISE double radius(double t) const {
    const double square = t * t + beta * beta;
    return square > 1e-307 && square < HUGE_VAL ? std::sqrt(square) : std::hypot(t, beta);
  }
  void slopes(std::size_t n, const double* t, double* w) const {
    for (std::size_t k = 0; k < n; ++k) w[k] = t[k] / beta;
    asinh_many(n, w, w);
  }
  void inverses(std::size_t n, const double* w, double* t) const {
    sinh_many(n, w, t);
    for (std::size_t k = 0; k < n; ++k) t[k] *= beta;
  }
};

/// Returns visit(term), for the term of a form that has one.
template <class Visit>
MIRRORFLOW_POINTWISE double with_term(const PotentialForm& form, const Visit& visit) {
  // clang-format off
  switch (form.kind) {
    case PotentialKind::power: return visit(Power{form.parameter});
    case PotentialKind::quasi_norm: return visit(QuasiNorm{form.parameter});
    case PotentialKind::shannon: return visit(Shannon{});
    case PotentialKind::bit: return visit(Bit{});
    case PotentialKind::burg: return visit(Burg{});
    case PotentialKind::hellinger: return visit(Hellinger{});
    case PotentialKind::exponential: return visit(Exponential{});
    case PotentialKind::inverse: return visit(Inverse{});
    case PotentialKind::softplus: return visit(Softplus{});
    case PotentialKind::gamma: return visit(Gamma{});
    case PotentialKind::hypentropy: return visit(Hypentropy{form.parameter});
    default: return visit(Square{form.parameter});
  }
  // clang-format on
}

}  // namespace mirrorflow::terms
