// In the separable terms, t is one coordinate of θ and w the same coordinate of ω.
#include <algorithm>
#include <cmath>

#include "model/catalogue.hpp"
#include "model/coupled_potentials.hpp"
#include "model/formula_parts.hpp"
#include "model/logistic.hpp"
#include "model/separable.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {
namespace {

constexpr Interval reals{};
constexpr Interval positives{0, reals.upper};
constexpr Interval negatives{reals.lower, 0};
constexpr Interval fractions{0, 1};

void logit_many(std::size_t n, const double* p, double* result) {
  for (std::size_t k = 0; k < n; ++k) result[k] = p[k] / (1 - p[k]);
  log_many(n, result, result);
}

void sigmoid_many(std::size_t n, const double* z, double* result) {
  for (std::size_t k = 0; k < n; ++k) result[k] = -z[k];
  exp_many(n, result, result);
  for (std::size_t k = 0; k < n; ++k) result[k] = 1 / (1 + result[k]);
}

struct Power {
  static constexpr Interval domain = reals, image = reals;
  double p;
  double value(double t) const { return std::pow(std::abs(t), p); }
  double slope(double t) const { return std::copysign(p * std::pow(std::abs(t), p - 1), t); }
  double inverse(double w) const {
    return std::copysign(std::pow(std::abs(w) / p, 1 / (p - 1)), w);
  }
  double curvature(double t) const { return p * (p - 1) * std::pow(std::abs(t), p - 2); }
  double exponent_at_zero() const { return 1 / (p - 1); }
  void slopes(std::size_t n, const double* t, double* w) const {
    signed_power_many(n, t, 1, p - 1, p, w);
  }
  void inverses(std::size_t n, const double* w, double* t) const {
    signed_power_many(n, w, 1 / p, 1 / (p - 1), 1, t);
  }
};

struct QuasiNorm {
  static constexpr Interval domain = positives, image = negatives;
  double p;
  double value(double t) const { return -std::pow(t, p); }
  double slope(double t) const { return -p * std::pow(t, p - 1); }
  double inverse(double w) const { return std::pow(-w / p, 1 / (p - 1)); }
  double curvature(double t) const { return p * (1 - p) * std::pow(t, p - 2); }
  void inverses(std::size_t n, const double* w, double* t) const {
    for (std::size_t k = 0; k < n; ++k) t[k] = -p / w[k];
    signed_power_many(n, t, 1, 1 / (1 - p), 1, t);
  }
};

struct Shannon {
  static constexpr Interval domain = positives, image = reals;
  static double value(double t) { return entropy_term(t) - t; }
  static double slope(double t) { return std::log(t); }
  static double inverse(double w) { return std::exp(w); }
  static double curvature(double t) { return 1 / t; }
  static constexpr auto slopes = log_many, inverses = exp_many;
};

struct Bit {
  static constexpr Interval domain = fractions, image = reals;
  static double value(double t) { return entropy_term(t) + entropy_term(1 - t); }
  static double slope(double t) { return logit(t); }
  static double inverse(double w) { return sigmoid(w); }
  static double curvature(double t) { return 1 / (t * (1 - t)); }
  static constexpr auto slopes = logit_many, inverses = sigmoid_many;
};

struct Burg {
  static constexpr Interval domain = positives, image = negatives;
  static double value(double t) { return -std::log(t); }
  static double slope(double t) { return -1 / t; }
  static double inverse(double w) { return -1 / w; }
  static double curvature(double t) { return 1 / (t * t); }
};

struct Hellinger {
  static constexpr Interval domain{-1, 1}, image = reals;
  static double root(double t) { return std::sqrt((1 - t) * (1 + t)); }
  static double value(double t) { return -root(t); }
  static double slope(double t) { return t / root(t); }
  static double inverse(double w) {
    return std::abs(w) > 1e100 ? std::copysign(1.0, w) : w / std::sqrt(1 + w * w);
  }
  static double curvature(double t) { return std::pow(root(t), -3); }
};

struct Exponential {
  static constexpr Interval domain = reals, image = positives;
  static double value(double t) { return std::exp(t); }
  static double slope(double t) { return std::exp(t); }
  static double inverse(double w) { return std::log(w); }
  static double curvature(double t) { return std::exp(t); }
  static constexpr auto slopes = exp_many, inverses = log_many;
};

struct Inverse {
  static constexpr Interval domain = positives, image = negatives;
  static double value(double t) { return 1 / t; }
  static double slope(double t) { return -1 / (t * t); }
  static double inverse(double w) { return 1 / std::sqrt(-w); }
  static double curvature(double t) { return 2 / (t * t * t); }
};

struct Softplus {
  static constexpr Interval domain = reals, image = fractions;
  static double value(double t) { return softplus(t); }
  static double slope(double t) { return sigmoid(t); }
  static double inverse(double w) { return logit(w); }
  static double curvature(double t) { return sigmoid(t) * sigmoid(-t); }
  static constexpr auto slopes = sigmoid_many, inverses = logit_many;
};

struct Gamma {
  static constexpr Interval domain = negatives, image = positives;
  static double value(double t) { return -std::log(-t); }
  static double slope(double t) { return -1 / t; }
  static double inverse(double w) { return -1 / w; }
  static double curvature(double t) { return 1 / (t * t); }
};

struct Hypentropy {
  static constexpr Interval domain = reals, image = reals;
  double beta;
  double value(double t) const { return t * slope(t) - radius(t); }
  double slope(double t) const { return std::asinh(t / beta); }
  double inverse(double w) const { return beta * std::sinh(w); }
  double curvature(double t) const { return 1 / radius(t); }
  /// The slow `hypot` is needed only where the squares overflow or vanish.
  double radius(double t) const {
    const double square = t * t + beta * beta;
    return std::isnormal(square) ? std::sqrt(square) : std::hypot(t, beta);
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

template <class Term>
Shared<Potential> sum_of(Term term, std::size_t size) {
  return std::make_shared<Separable<Term>>(term, size);
}

template <class Term>
Shared<Potential> plain(const Section& /*section*/, const std::size_t& size) {
  return sum_of(Term{}, size);
}

double read_exponent(const Section& section) {
  const double p = section.number("p");
  section.require(p > 1, "p", "greater than 1 for the potential to be strictly convex");
  return p;
}

Shared<Potential> euclidean(const Section& /*section*/, const std::size_t& /*size*/) {
  return isotropic_potential(1);
}

Shared<Potential> quadratic(const Section& section, const std::size_t& size) {
  return quadratic_potential(size, section.positive_definite("matrix", size));
}

Shared<Potential> norm_squared(const Section& section, const std::size_t& /*size*/) {
  const double p = read_exponent(section);
  return p == 2 ? isotropic_potential(2) : norm_squared_potential(p);
}

Shared<Potential> power(const Section& section, const std::size_t& size) {
  const double p = read_exponent(section);
  return p == 2 ? isotropic_potential(2) : sum_of(Power{p}, size);
}

Shared<Potential> quasi_norm(const Section& section, const std::size_t& size) {
  const double p = section.number("p");
  section.require(p > 0 && p < 1, "p", "strictly between 0 and 1");
  return sum_of(QuasiNorm{p}, size);
}

Shared<Potential> hypentropy(const Section& section, const std::size_t& size) {
  return sum_of(Hypentropy{section.positive("beta", 1)}, size);
}

Shared<Potential> simplex(const Section& /*section*/, const std::size_t& size) {
  return simplex_potential(size);
}

}  // namespace

const std::vector<Entry<Potential, std::size_t>>& potential_types() {
  static const std::vector<Entry<Potential, std::size_t>> types{
      {"euclidean", "½‖θ‖²", {}, "", euclidean},
      {"quadratic", "½θᵀAθ", {"matrix"}, "matrix = [[2, 0.5], [0.5, 1]]", quadratic},
      {"norm-squared", "‖θ‖ₚ², p > 1", {"p"}, "p = 1.5", norm_squared},
      {"power", "Σ |θ|ᵖ, p > 1", {"p"}, "p = 3", power},
      {"quasi-norm", "−Σ θᵖ on θ > 0, 0 < p < 1", {"p"}, "p = 0.5", quasi_norm},
      {"shannon", "Σ (θ log θ − θ) on θ > 0", {}, "", plain<Shannon>},
      {"bit", "Σ (θ log θ + (1 − θ) log(1 − θ)) on 0 < θ < 1", {}, "", plain<Bit>},
      {"burg", "−Σ log θ on θ > 0", {}, "", plain<Burg>},
      {"hellinger", "−Σ √(1 − θ²) on −1 < θ < 1", {}, "", plain<Hellinger>},
      {"exponential", "Σ exp θ", {}, "", plain<Exponential>},
      {"inverse", "Σ 1/θ on θ > 0", {}, "", plain<Inverse>},
      {"softplus", "Σ log(1 + exp θ)", {}, "", plain<Softplus>},
      {"gamma", "−Σ log(−θ) on θ < 0", {}, "", plain<Gamma>},
      {"hypentropy", "Σ (θ asinh(θ/β) − √(θ² + β²))", {"beta"}, "beta = 0.5", hypentropy},
      {"simplex", "Σ θ log θ over each θᵢ and 1 − Σ θᵢ, all positive", {}, "", simplex},
      {"formula",
       "Σ f(θ), for a strictly convex formula f in theta",
       {"formula", "domain"},
       "formula = \"cosh(theta)\"",
       formula_potential},
  };
  return types;
}

}  // namespace mirrorflow
