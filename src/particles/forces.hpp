// The terms of v = −∇Φ at a set of particles. Each function adds `weight` times its term to `sums`.
#pragma once

#include <optional>
#include <vector>

#include "case/case.hpp"

namespace mirrorflow {

/// One example's term, in the two passes between which the ranks add up the prediction.
class ExampleForce {
 public:
  explicit ExampleForce(std::size_t count) : values_(count), ones_(count, 1.0), slopes_(count) {}

  /// Σ σ(x, θ) over the first `sources` particles. Keeps ∇σ, unless only the sum is wanted.
  double evaluate(const Unit& unit, ConstVector x, const Points& thetas, std::size_t sources,
                  bool with_slopes = true);
  const Points& slopes() const { return slopes_; }
  /// ∇σ. The weight includes the factor −∂₂ℓ.
  void add(double weight, Points& sums) const;

 private:
  std::vector<double> values_;
  std::vector<double> ones_;
  Points slopes_;
};

/// −∇(λ‖θ‖²/2 + V).
void add_external_force(const Energy& energy, const Points& thetas, double weight, Points& sums);

/// −∇W(‖θ − partner‖), with the nearest image of the partner on a periodic mesh.
class PairForce {
 public:
  /// With a `step`, the force is softened so that no move of that step exceeds the distance to the
  /// partner. That matters only within about √step of a singular kernel's centre.
  explicit PairForce(const Case& problem, double step = 0);

  void add(const Point& partner, const Points& thetas, double weight, Points& sums);
  /// θ − partner.
  Point separation(const Point& theta, const Point& partner) const;

 private:
  double slope_over_distance(double square);

  const Energy& energy_;
  double step_;
  std::optional<Point> period_;  // in θ
  std::vector<double> table_;
};

}  // namespace mirrorflow
