// The risk's part of the velocity of weighted points, summed over all the examples.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/communicator.hpp"
#include "field/ridge_sums.hpp"

namespace mirrorflow {

/// Each function adds −∇Φ to `velocities`, and Φ's curvature unless that is null.
class RiskVelocity {
 public:
  /// Keeps references to both.
  RiskVelocity(const Unit& unit, const Loss& loss);

  /// Under the points' own predictions, which it returns. All the ranks call it, and have `total`
  /// points between them.
  std::vector<double> add(const Samples& examples, const Points& thetas,
                          std::span<const double> masses, std::size_t total,
                          const Communicator& ranks, Points& velocities, Curvature* curvature);
  /// Under given predictions.
  void add(const Samples& examples, std::span<const double> predictions, const Points& thetas,
           Points& velocities, Curvature* curvature);

 private:
  /// w ∂₂ℓ(y, h) for the examples from `first` on.
  std::vector<double> coefficients(const Samples& examples, std::size_t first,
                                   std::span<const double> predictions) const;
  void add_any_unit(const Samples& examples, std::span<const double> amounts, const Points& thetas,
                    Points& velocities, Curvature* curvature) const;

  const Unit& unit_;
  const Loss& loss_;
  std::optional<RidgeSums> ridges_;
};

}  // namespace mirrorflow
