#pragma once

#include <array>

#include "points/characteristics/dynamics.hpp"

namespace mirrorflow {

/// time.tolerance, or the default for this kind of flow.
double time_tolerance(const Dynamics& dynamics);

/// The size of an error in the points, over what the tolerance allows.
///
/// Each coordinate's error is taken in the mean over the points, in ω and in θ alike, relative to
/// the points' spread or to the step's own change, whichever is larger. So a narrow or slow start
/// is followed as closely as any other. The mean is of the squares if the flow is smooth. Otherwise
/// it is of the sizes, so that the few points that meet a kink or a cusp do not hold up the rest.
class ErrorNorm {
 public:
  using Sizes = std::array<double, 2>;        ///< of ω and of θ
  using Errors = std::vector<const double*>;  ///< of each set's coordinates

  ErrorNorm(const Dynamics& dynamics, double tolerance);

  double tolerance() const { return tolerance_; }
  void set_tolerance(double tolerance) { tolerance_ = tolerance; }

  /// Whether the error in θ is more than a fixed multiple of that in ω.
  bool needs_theta() const { return !dynamics_.constant_metric(); }

  /// Sets `sizes` and `allowed` for a step. All ranks call it.
  void find_scales(const PointSets& from, const PointSets& to);
  /// Against those scales. It is infinite if anything is not finite. All ranks call it.
  double measure(const PointSets& from, const Errors& in_omega, const Errors& in_theta) const;

  /// The largest root mean square of a coordinate, in the last step that was measured.
  const Sizes& sizes() const { return sizes_; }
  /// The largest that they have been. No scale is less than a small part of them.
  void set_peaks(const Sizes& peaks) { peaks_ = peaks; }
  /// The error in ω that the last step measured was allowed, for each coordinate.
  const std::vector<double>& allowed() const { return allowed_[0]; }

 private:
  const Dynamics& dynamics_;
  double tolerance_;
  bool smooth_;
  double least_scale_;
  Sizes sizes_{};
  Sizes peaks_{};
  std::array<std::vector<double>, 2> allowed_;
};

}  // namespace mirrorflow
