// The distributions from which both data and starts are made.
#pragma once

#include <vector>

#include "core/section.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

/// A normal distribution in one or two dimensions: mean + L z with z standard and L triangular.
class Normal {
 public:
  /// From the keys `mean` (default 0), and `std` (default 1) or `covariance`.
  Normal(const Section& section, std::size_t size);

  const Gaussian& moments() const { return moments_; }
  Point from_standard(const Point& z) const;
  Point to_standard(const Point& x) const {
    const double first = (x[0] - moments_.mean[0]) * inverse_diagonal_[0];
    return {first, (x[1] - moments_.mean[1] - below_ * first) * inverse_diagonal_[1]};
  }
  /// The density at the mean, in two dimensions.
  double peak() const;
  /// From two uniform numbers in (0, 1).
  Point draw(double first, double second) const;

 private:
  Gaussian moments_{};
  Point diagonal_{};
  Point inverse_diagonal_{};
  double below_ = 0;
};

/// Chooses an index with probability in proportion to its weight.
class Chooser {
 public:
  explicit Chooser(const std::vector<double>& weights);
  std::size_t operator()(double uniform) const;

 private:
  std::size_t count_;
  std::vector<double> cumulative_;  ///< empty if the weights are equal
};

/// Point k of a Kronecker sequence, which fills the unit cube more evenly than random points do.
Uniforms evenly_spread(std::size_t k);

/// The `weight` (default 1) of each of a mixture's components, normalised.
std::vector<double> read_weights(const Section& mixture, const std::vector<Section>& components);

}  // namespace mirrorflow
