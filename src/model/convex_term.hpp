#pragma once

#include <vector>

#include "formula/jet.hpp"
#include "model/separable.hpp"

namespace mirrorflow {

/// A formula in one variable that has been found strictly convex and differentiable on an interval.
class ConvexTerm {
 public:
  /// Looks at some thousands of points, on all scales. Throws InputError, whose message is a
  /// complaint that names the place: "is not convex at theta = 1".
  ConvexTerm(FormulaJet function, const Interval& domain);

  Jet<long double> operator()(long double theta) const { return function_.precisely(theta); }
  /// The convex conjugate, whose slope is the inverse of the term's slope.
  Jet<long double> conjugate(long double omega) const;

  const Interval& domain() const { return domain_; }
  /// The slopes that it takes.
  const Interval& image() const { return image_; }
  bool quadratic() const;
  /// As in `StructuredPotential`.
  double exponent_at_zero() const;

 private:
  struct Sample {
    long double theta;
    Jet<long double> jet;
  };

  void sample(const std::vector<long double>& thetas);
  void check_curvatures() const;
  void check_between(Sample left, Sample right) const;
  void check_zero() const;
  double limit_of_slope(double end, long double side);

  FormulaJet function_;
  Interval domain_;
  Interval image_;
  std::vector<Sample> samples_;  // by increasing θ
};

}  // namespace mirrorflow
