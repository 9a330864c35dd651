// Potentials that are a sum of one function of each coordinate.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "core/point.hpp"
#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// An open interval.
struct Interval {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();

  bool contains(ConstVector point) const {
    return lower < point[0] && point[0] < upper && lower < point[1] && point[1] < upper;
  }
  std::string describe(std::string_view name) const {
    if (std::isinf(lower) && std::isinf(upper)) return fmt::format("every {}", name);
    if (std::isinf(upper)) return fmt::format("{0}1 > {1} and {0}2 > {1}", name, lower);
    if (std::isinf(lower)) return fmt::format("{0}1 < {1} and {0}2 < {1}", name, upper);
    return fmt::format("{1} < {0}1 < {2} and {1} < {0}2 < {2}", name, lower, upper);
  }
};

/// `Term` has the functions `value`, `slope`, `inverse` (of the slope) and `curvature`, and the
/// intervals `domain` and `image`. It may add the array functions `slopes` and `inverses`.
template <class Term>
class Separable final : public Potential {
 public:
  explicit Separable(Term term) : term_(term) {}

  double value(ConstVector theta) const override {
    return term_.value(theta[0]) + term_.value(theta[1]);
  }
  void gradient(ConstVector theta, Vector omega) const override {
    for (int d = 0; d < mesh_dimensions; ++d) omega[d] = term_.slope(theta[d]);
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    for (int d = 0; d < mesh_dimensions; ++d) theta[d] = term_.inverse(omega[d]);
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    matrix[0] = term_.curvature(theta[0]);
    matrix[1] = matrix[2] = 0;
    matrix[3] = term_.curvature(theta[1]);
  }

  bool contains(ConstVector theta) const override { return Term::domain.contains(theta); }
  bool contains_mirror(ConstVector omega) const override { return Term::image.contains(omega); }
  std::string domain() const override { return Term::domain.describe("theta"); }
  std::string mirror_domain() const override { return Term::image.describe("omega"); }
  bool separable() const override { return true; }

  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    if constexpr (requires { &Term::slopes; }) {
      term_.slopes(mesh_dimensions * n, thetas.data(), omegas.data());
    } else {
      for (std::size_t k = 0; k < mesh_dimensions * n; ++k) omegas[k] = term_.slope(thetas[k]);
    }
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    if constexpr (requires { &Term::inverses; }) {
      term_.inverses(mesh_dimensions * n, omegas.data(), thetas.data());
    } else {
      for (std::size_t k = 0; k < mesh_dimensions * n; ++k) thetas[k] = term_.inverse(omegas[k]);
    }
  }

 private:
  Term term_;
};

}  // namespace mirrorflow
