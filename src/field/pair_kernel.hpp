#pragma once

#include <vector>

#include "case/case.hpp"

namespace mirrorflow {

/// The interaction W(‖θ − partner‖), with the nearest image of the partner on a periodic mesh. Each
/// `add_` function adds `weight` times its term at every θ.
class PairKernel {
 public:
  /// With a `step`, the force is softened so that no move of that step exceeds the distance to the
  /// partner. That matters only within about √step of a singular kernel's centre.
  explicit PairKernel(const Case& problem, double step = 0);

  /// −∇W.
  void add_velocity(ConstVector partner, double weight, const Points& thetas, Points& sums);

  /// W for one pair.
  double operator()(ConstVector theta, ConstVector partner) const;

 private:
  /// Sets `gaps_` to θ − partner, and `squares_` to their squared lengths.
  void separate(ConstVector partner, const Points& thetas);
  /// For a kernel in the components of `gaps_`, which no table holds.
  void add_directed_velocity(double weight, Points& sums) const;
  /// W′(r)/r, given r².
  double slope_over_distance(double square);

  const Energy& energy_;
  double step_;
  std::vector<double> period_;  // in θ: zero along an axis with walls, or empty if all have
  std::vector<double> table_;
  std::vector<double> gaps_;
  std::vector<double> squares_;
};

}  // namespace mirrorflow
