// In the separable terms, t is one coordinate of θ and w the same coordinate of ω.
#include <algorithm>
#include <cmath>

#include "model/catalogue.hpp"
#include "model/logistic.hpp"
#include "model/separable.hpp"
#include "model/vector_math.hpp"

namespace mirrorflow {
namespace {

constexpr Interval reals{};
constexpr Interval positives{0, reals.upper};
constexpr Interval negatives{reals.lower, 0};
constexpr Interval fractions{0, 1};

/// t log t, with its limit at 0.
double entropy_term(double t) { return t == 0 ? 0 : t * std::log(t); }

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
  double value(double t) const { return t * slope(t) - std::hypot(t, beta); }
  double slope(double t) const { return std::asinh(t / beta); }
  double inverse(double w) const { return beta * std::sinh(w); }
  double curvature(double t) const { return 1 / std::hypot(t, beta); }
  void inverses(std::size_t n, const double* w, double* t) const {
    sinh_many(n, w, t);
    for (std::size_t k = 0; k < n; ++k) t[k] *= beta;
  }
};

/// ½θᵀAθ.
class Quadratic final : public Potential {
 public:
  using Matrix = std::array<double, 4>;

  explicit Quadratic(const Matrix& a) : matrix_(a) {
    const double determinant = a[0] * a[3] - a[1] * a[2];
    inverse_ = {a[3] / determinant, -a[1] / determinant, -a[2] / determinant, a[0] / determinant};
  }

  double value(ConstVector theta) const override {
    Point omega{};
    gradient(theta, omega);
    return (theta[0] * omega[0] + theta[1] * omega[1]) / 2;
  }
  void gradient(ConstVector theta, Vector omega) const override { apply(matrix_, 1, theta, omega); }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    apply(inverse_, 1, omega, theta);
  }
  void hessian(ConstVector /*theta*/, Vector matrix) const override {
    std::copy(matrix_.begin(), matrix_.end(), matrix.begin());
  }
  bool separable() const override { return matrix_[1] == 0; }
  bool quadratic() const override { return true; }
  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    apply(matrix_, n, thetas, omegas);
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    apply(inverse_, n, omegas, thetas);
  }

 private:
  static void apply(Matrix a, std::size_t n, ConstVector from, Vector to) {
    for (std::size_t k = 0; k < n; ++k) {
      const Point x{from[k], from[n + k]};
      to[k] = a[0] * x[0] + a[1] * x[1];
      to[n + k] = a[2] * x[0] + a[3] * x[1];
    }
  }

  Matrix matrix_;
  Matrix inverse_{};
};

/// ‖θ‖ₚ². The gradients of ½‖·‖ₚ² and ½‖·‖_q² are each other's inverse when 1/p + 1/q = 1.
class NormSquared final : public Potential {
 public:
  explicit NormSquared(double p) : p_(p) {}

  double value(ConstVector theta) const override { return std::pow(norm(theta), 2); }
  void gradient(ConstVector theta, Vector omega) const override { gradient_many(1, theta, omega); }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    inverse_gradient_many(1, omega, theta);
  }
  /// 2(2 − p) g gᵀ + 2(p − 1) diag |u|^(p − 2), with u = θ/‖θ‖ₚ and g = sign(u) |u|^(p − 1).
  /// It has no limit at the origin, where 2I stands in.
  void hessian(ConstVector theta, Vector matrix) const override {
    const double length = norm(theta);
    if (length == 0) {
      matrix[0] = matrix[3] = 2;
      matrix[1] = matrix[2] = 0;
      return;
    }
    Point g{};
    for (int d = 0; d < mesh_dimensions; ++d) {
      const double u = theta[d] / length;
      const double bent = std::pow(std::abs(u), p_ - 2);
      g[d] = std::isinf(bent) ? 0 : bent * u;
      matrix[3 * d] = 2 * (2 - p_) * g[d] * g[d] + 2 * (p_ - 1) * bent;
    }
    matrix[1] = matrix[2] = 2 * (2 - p_) * g[0] * g[1];
  }
  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    duality_map_many(n, thetas.data(), p_, 2, omegas.data());
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    duality_map_many(n, omegas.data(), p_ / (p_ - 1), 0.5, thetas.data());
  }

 private:
  double norm(ConstVector theta) const {
    const auto [smaller, larger] = std::minmax({std::abs(theta[0]), std::abs(theta[1])});
    return larger == 0 ? 0 : larger * std::pow(1 + std::pow(smaller / larger, p_), 1 / p_);
  }

  double p_;
};

/// The entropy of the three weights θ₁, θ₂ and 1 − θ₁ − θ₂.
class Simplex final : public Potential {
 public:
  double value(ConstVector theta) const override {
    return entropy_term(theta[0]) + entropy_term(theta[1]) + entropy_term(third(theta));
  }
  void gradient(ConstVector theta, Vector omega) const override {
    const double rest = third(theta);
    for (int d = 0; d < mesh_dimensions; ++d) omega[d] = std::log(theta[d] / rest);
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    const double top = std::max({omega[0], omega[1], 0.0});
    const Point share{std::exp(omega[0] - top), std::exp(omega[1] - top)};
    const double total = share[0] + share[1] + std::exp(-top);
    for (int d = 0; d < mesh_dimensions; ++d) theta[d] = share[d] / total;
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    constexpr std::size_t block = 256;
    double shares[3][block];
    for (std::size_t start = 0; start < n; start += block) {
      const std::size_t count = std::min(block, n - start);
      for (std::size_t k = 0; k < count; ++k) {
        const double top = std::max({omegas[start + k], omegas[n + start + k], 0.0});
        for (int d = 0; d < mesh_dimensions; ++d) shares[d][k] = omegas[d * n + start + k] - top;
        shares[2][k] = -top;
      }
      for (double* share : shares) exp_many(count, share, share);
      for (std::size_t k = 0; k < count; ++k) {
        const double total = shares[0][k] + shares[1][k] + shares[2][k];
        for (int d = 0; d < mesh_dimensions; ++d) thetas[d * n + start + k] = shares[d][k] / total;
      }
    }
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    matrix[1] = matrix[2] = 1 / third(theta);
    for (int d = 0; d < mesh_dimensions; ++d) matrix[3 * d] = matrix[1] + 1 / theta[d];
  }
  bool contains(ConstVector theta) const override {
    return theta[0] > 0 && theta[1] > 0 && third(theta) > 0;
  }
  std::string domain() const override { return "theta1 > 0, theta2 > 0 and theta1 + theta2 < 1"; }

 private:
  /// Taking the larger weight first loses nothing when it is near 1.
  static double third(ConstVector theta) {
    return 1 - std::max(theta[0], theta[1]) - std::min(theta[0], theta[1]);
  }
};

template <class Term>
Shared<Potential> sum_of(Term term) {
  return std::make_shared<Separable<Term>>(term);
}

template <class Term>
Shared<Potential> plain(const Section& /*section*/) {
  return sum_of(Term{});
}

Shared<Potential> isotropic(double curvature) {
  return std::make_shared<Quadratic>(Quadratic::Matrix{curvature, 0, 0, curvature});
}

double read_exponent(const Section& section) {
  const double p = section.number("p");
  section.require(p > 1, "p", "greater than 1 for the potential to be strictly convex");
  return p;
}

Shared<Potential> euclidean(const Section& /*section*/) { return isotropic(1); }

Shared<Potential> quadratic(const Section& section) {
  return std::make_shared<Quadratic>(section.positive_definite("matrix"));
}

Shared<Potential> norm_squared(const Section& section) {
  const double p = read_exponent(section);
  return p == 2 ? isotropic(2) : std::make_shared<NormSquared>(p);
}

Shared<Potential> power(const Section& section) {
  const double p = read_exponent(section);
  return p == 2 ? isotropic(2) : sum_of(Power{p});
}

Shared<Potential> quasi_norm(const Section& section) {
  const double p = section.number("p");
  section.require(p > 0 && p < 1, "p", "strictly between 0 and 1");
  return sum_of(QuasiNorm{p});
}

Shared<Potential> hypentropy(const Section& section) {
  return sum_of(Hypentropy{section.positive("beta", 1)});
}

Shared<Potential> simplex(const Section& /*section*/) { return std::make_shared<Simplex>(); }

}  // namespace

const std::vector<Entry<Potential>>& potential_types() {
  static const std::vector<Entry<Potential>> types{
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
      {"simplex", "Σ θ log θ over θ₁, θ₂ and 1 − θ₁ − θ₂, all positive", {}, "", simplex},
  };
  return types;
}

}  // namespace mirrorflow
