// The second derivatives of Φ that a density needs to follow its characteristics:
// div v = −tr(H⁻¹∇²Φ), where the divergence is taken in ω.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/inverse_hessian.hpp"

namespace mirrorflow {

/// Each term of Φ adds its part at every point.
struct Curvature {
  /// At each point, or on the CPU at a single one if it is `constant`.
  const InverseHessian& metric;
  bool constant;
  /// ∂²Φ/∂θᵢ². With a constant metric it may have no points, and `rest` is then the whole trace.
  Points diagonal;
  /// tr(H⁻¹∇²Φ), but for the products of `diagonal` and the metric's diagonal.
  DeviceArray rest;

  bool has_diagonal() const { return diagonal.size() > 0; }
  /// Of the metric's diagonal or of one of its directions, at point k.
  double entry(const Points& part, int d, std::size_t k) const {
    return part.axis(d)[constant ? 0 : k];
  }
  /// Adds `factor` times a number for each point to ∂²Φ/∂θ_d².
  void add_diagonal(int d, double factor, const double* numbers);
  /// For a term whose Hessian is the same diagonal matrix at every point.
  void add_constant(std::span<const double> entries);
};

/// By central differences of a term's values at a list of points.
void add_curvature_of_values(const std::function<DeviceArray(const Points&)>& values,
                             const Points& thetas, Curvature& curvature);

/// The same from a velocity, which stands for −∇Φ and need not be a gradient.
void add_curvature_of_velocity(const std::function<Points(const Points&)>& velocity,
                               const Points& thetas, Curvature& curvature);

}  // namespace mirrorflow
