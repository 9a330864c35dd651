#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backend/cost.hpp"
#include "backend/half_spaces.hpp"
#include "model/units.hpp"

namespace mirrorflow {

/// The exact sums of a unit with at most three inputs, whose activation is a ReLU or another broken
/// line. That is a line plus some ReLUs, and each of those cuts off a half-space of the inputs.
class BrokenLineSums {
 public:
  /// Whether the unit is of that kind.
  static bool serve(const Unit& unit);
  /// Whether they are quicker than the sum term by term, if they serve several sets of θ.
  static bool pay(const Unit& unit, std::size_t inputs, std::size_t thetas);
  /// Of `place`, `integrate` and `combine_slopes` together.
  static Cost cost(const Unit& unit, std::size_t inputs);

  /// For a unit that they `serve`. The inputs follow each other.
  BrokenLineSums(const Unit& unit, std::span<const double> inputs, const Points& thetas);
  /// Goes on with other θ, which is far quicker than sorting the inputs again.
  void place(const Points& thetas);

  // These take the same θ again.

  /// Σ over θ of weight · σ, for each input.
  void integrate(const Points& thetas, const double* weights, double* sums);
  /// Σ over the inputs of coefficient · σ, for each θ.
  void combine_values(const Points& thetas, const double* coefficients, double* sums);
  /// The same for ∇σ, one coordinate after the other. On a kink the slope is the mean of two.
  void combine_slopes(const Points& thetas, const double* coefficients, double* sums);

 private:
  /// The term factor · max(sign · (z − shift), 0) of the activation.
  struct Hinge {
    double factor;
    double sign;
    double shift;
  };

  static std::vector<Hinge> hinges_of(const UnitForm& form);
  /// `slope_` · Σ factor · vector, for the weights' coordinates. Empty if that slope is zero.
  std::vector<double> linear_part(const Points& vectors, const double* factors) const;
  /// Sets `gradients_`, and Σ coefficient · σ for an amplitude of 1 unless `values` is null.
  /// Returns the linear part's gradient.
  std::vector<double> pull_back(const Points& thetas, const double* coefficients, double* values);

  UnitForm form_;
  // The activation, times the scale, is a straight line plus the hinges.
  double constant_;
  double slope_;
  std::vector<Hinge> hinges_;
  Points rows_;
  std::unique_ptr<HalfSpaces> half_spaces_;
  // For each θ, hinge by hinge.
  std::unique_ptr<Points> normals_ = std::make_unique<Points>();
  Points gradients_;
  std::vector<double> amounts_;
};

}  // namespace mirrorflow
