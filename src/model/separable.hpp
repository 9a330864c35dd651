// Potentials that are a sum of one function of each coordinate.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "model/inverse_hessian.hpp"

namespace mirrorflow {

/// An open interval.
struct Interval {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();

  bool contains(ConstVector point) const {
    return std::all_of(point.begin(), point.end(),
                       [&](double x) { return lower < x && x < upper; });
  }
  std::string describe(std::string_view name, std::size_t size) const {
    if (std::isinf(lower) && std::isinf(upper)) return fmt::format("every {}", name);
    const auto bounds = [&](const auto& index) {
      if (std::isinf(upper)) return fmt::format("{}{} > {}", name, index, lower);
      if (std::isinf(lower)) return fmt::format("{}{} < {}", name, index, upper);
      return fmt::format("{} < {}{} < {}", lower, name, index, upper);
    };
    if (size > 2) return bounds("_i") + " for every i";
    return size == 1 ? bounds(1) : bounds(1) + " and " + bounds(2);
  }
};

/// `Term` has the functions `value`, `slope`, `inverse` (of the slope) and `curvature`, and the
/// intervals `domain` and `image`. It may add the array functions `slopes` and `inverses`, and
/// `exponent_at_zero`.
template <class Term>
class Separable final : public StructuredPotential {
 public:
  Separable(Term term, std::size_t parameters) : term_(term), parameters_(parameters) {}

  double value(ConstVector theta) const override {
    double sum = 0;
    for (const double coordinate : theta) sum += term_.value(coordinate);
    return sum;
  }
  void gradient(ConstVector theta, Vector omega) const override {
    for (std::size_t d = 0; d < theta.size(); ++d) omega[d] = term_.slope(theta[d]);
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    for (std::size_t d = 0; d < omega.size(); ++d) theta[d] = term_.inverse(omega[d]);
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    const std::size_t size = theta.size();
    std::fill_n(matrix.begin(), size * size, 0.0);
    for (std::size_t d = 0; d < size; ++d) matrix[d * size + d] = term_.curvature(theta[d]);
  }
  InverseHessian inverse_hessian(const Points& thetas, const Points& omegas) const override {
    InverseHessian result{thetas};
    for (std::size_t k = 0; k < thetas.coordinates.size(); ++k) {
      double& entry = result.diagonal.coordinates[k];
      // The slope of a power needs no further power.
      const bool power = exponent_at_zero() != 1 && omegas.coordinates[k] != 0;
      entry =
          power ? exponent_at_zero() * entry / omegas.coordinates[k] : 1 / term_.curvature(entry);
    }
    return result;
  }
  double exponent_at_zero() const override {
    if constexpr (requires { &Term::exponent_at_zero; }) return term_.exponent_at_zero();
    return 1;
  }

  bool contains(ConstVector theta) const override { return Term::domain.contains(theta); }
  bool contains_mirror(ConstVector omega) const override { return Term::image.contains(omega); }
  std::string domain() const override { return Term::domain.describe("theta", parameters_); }
  std::string mirror_domain() const override { return Term::image.describe("omega", parameters_); }
  bool separable() const override { return true; }

  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    if constexpr (requires { &Term::slopes; }) {
      term_.slopes(parameters_ * n, thetas.data(), omegas.data());
    } else {
      for (std::size_t k = 0; k < parameters_ * n; ++k) omegas[k] = term_.slope(thetas[k]);
    }
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    if constexpr (requires { &Term::inverses; }) {
      term_.inverses(parameters_ * n, omegas.data(), thetas.data());
    } else {
      for (std::size_t k = 0; k < parameters_ * n; ++k) thetas[k] = term_.inverse(omegas[k]);
    }
  }

 private:
  Term term_;
  std::size_t parameters_;
};

}  // namespace mirrorflow
