#pragma once

#include <cmath>
#include <memory>
#include <string>

#include "formula/formula.hpp"

namespace mirrorflow {

/// A function's value and its first two derivatives at one point.
template <class Real>
struct Jet {
  Real value = 0;
  Real slope = 0;
  Real curvature = 0;

  bool finite() const { return std::isfinite(value) && std::isfinite(slope); }
};

/// A formula as a function of its last variable. It may have one before that, which is held fixed.
class FormulaJet {
 public:
  explicit FormulaJet(const Formula& formula);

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
  struct Programs;
  std::shared_ptr<const Programs> programs_;
};

}  // namespace mirrorflow
