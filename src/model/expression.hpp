// Derivatives of a formula by forward automatic differentiation (Griewank and Walther 2008,
// chapter 13), which muParser cannot do.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "model/formula.hpp"

namespace mirrorflow {

/// A function's value and its first two derivatives at one point.
template <class Real>
struct Jet {
  Real value = 0;
  Real slope = 0;
  Real curvature = 0;

  bool finite() const { return std::isfinite(value) && std::isfinite(slope); }
};

/// A formula as a function of one of its variables. It may have a second, which is held fixed.
class Expression {
 public:
  Expression(const Formula& formula, const std::string& variable);

  /// For `double` and `long double`. At a kink it gives one side's derivatives, or their mean.
  template <class Real>
  Jet<Real> at(Real x, Real other = 0) const;

  /// With the range and the digits of `long double`, so that log(1 + exp(x)) neither overflows nor
  /// cancels. At zero, where formulas tend to be singular, the derivatives are the mean of those on
  /// its two sides.
  Jet<long double> precisely(long double x, long double other = 0) const;

  /// How near to zero those sides are.
  static constexpr long double beside_zero = 1e-1000L;

 private:
  enum class Operation : unsigned char;
  struct Node {
    Operation operation;
    std::size_t left = 0;
    std::size_t right = 0;
    std::size_t condition = 0;
    double number = 0;
  };
  class Parser;

  template <class Real>
  Jet<Real> evaluate(const Node& node, Real x, Real other) const;
  template <class Real>
  static Jet<Real> of_one(Operation operation, Real u);
  template <class Real>
  static Jet<Real> of_two(Operation operation, const Jet<Real>& a, const Jet<Real>& b);

  std::vector<Node> nodes_;  // the last is the whole formula
};

}  // namespace mirrorflow
