#pragma once

#include <vector>

namespace mirrorflow {

/// The exact law of pure noise near an axis on which θ goes as sign(ω) |ω|^α.
///
/// There x = sign(ω) |ω|^((α + 1)/2), in units of the noise's reach in one step, is a symmetric
/// Bessel process of dimension 2α/(α + 1). It crosses the axis at a rate that no normal step
/// gives: for p = 1.1 the error of those falls only as the eleventh root of their length.
class AxisCrossing {
 public:
  /// Beyond this x the axis is out of reach, and an expansion serves.
  static constexpr double reach = 6;

  explicit AxisCrossing(double exponent);

  /// The power of x that ω is.
  double power() const { return power_; }
  /// The change of ω = x^power in one step from a positive ω, at the quantile of a standard normal
  /// z. Its mean is zero.
  double change(double omega, double z) const;

 private:
  double power_;
  double spacing_;            // of the rows, in ω
  std::vector<double> ends_;  // of steps, row by row, at evenly spaced z
};

}  // namespace mirrorflow
