// Potentials that are a sum of one function of each coordinate.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/potential_terms.hpp"

namespace mirrorflow {

/// `Term` has the functions `value`, `slope`, `inverse` (of the slope) and `curvature`, the
/// intervals `domain` and `image`, a `kind` and at most one number. It may add the array functions
/// `slopes` and `inverses`.
template <class Term>
class Separable final : public FormedPotential {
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
    if constexpr (Term::kind == PotentialKind::power)
      return {slopes_of_power(exponent_at_zero(), thetas, omegas)};
    if (thetas.device() == Device::cuda) return {inverse_curvatures_on_card(*form(), thetas)};
    InverseHessian result{thetas.blank()};
    std::ranges::transform(thetas.coordinates, result.diagonal.coordinates.begin(),
                           [&](double theta) { return 1 / term_.curvature(theta); });
    return result;
  }
  std::optional<PotentialForm> form() const override {
    PotentialForm found{Term::kind, 0, Term::domain, Term::image};
    if constexpr (!std::is_empty_v<Term>) found.parameter = std::bit_cast<double>(term_);
    return found;
  }
  double exponent_at_zero() const override {
    if constexpr (Term::kind == PotentialKind::power) return 1 / (term_.p - 1);
    return 1;
  }

  bool contains(ConstVector theta) const override { return Term::domain.contains(theta); }
  bool contains_mirror(ConstVector omega) const override { return Term::image.contains(omega); }
  std::string domain() const override { return Term::domain.describe("theta", parameters_); }
  std::string mirror_domain() const override { return Term::image.describe("omega", parameters_); }
  bool separable() const override { return true; }
  bool quadratic() const override { return Term::kind == PotentialKind::square; }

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
