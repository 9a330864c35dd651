#pragma once

#include <array>
#include <memory>
#include <string>

#include "case/case.hpp"
#include "mesh/axis.hpp"

namespace mirrorflow {

/// The whole mesh as a map: its two axes, and the θ and ω of any point in its own coordinates.
/// The *image* of a point is its other coordinate: ω on a primal mesh, θ on a mirror mesh.
class Chart {
 public:
  Chart(const MeshSettings& settings, std::shared_ptr<const Potential> potential);

  const Axis& axis(int d) const { return axes_[d]; }
  const Potential& potential() const { return *potential_; }
  bool mirror() const { return mirror_; }
  /// Along any axis.
  bool periodic() const { return axes_[0].periodic() || axes_[1].periodic(); }
  /// Whether the cells are rectangles in θ, and in ω.
  bool rectangular_in_theta() const { return !mirror_ || potential_->separable(); }
  bool rectangular_in_omega() const { return mirror_ || potential_->separable(); }

  Points image(const Points& points) const;
  Points theta(const Points& points) const { return mirror_ ? image(points) : points; }
  Points omega(const Points& points) const { return mirror_ ? points : image(points); }

  /// Where cells are rectangles in θ: the θ of a mesh coordinate along one direction. Likewise ω.
  double theta_along(int d, double x) const { return mirror_ ? image_along(d, x) : x; }
  double omega_along(int d, double x) const { return mirror_ ? x : image_along(d, x); }

  /// A point of the mesh in words, for messages.
  std::string describe(const Point& point) const;

 private:
  Point image(const Point& point) const;
  double image_along(int d, double x) const;

  std::array<Axis, mesh_dimensions> axes_;
  std::shared_ptr<const Potential> potential_;
  bool mirror_;
};

/// Every pair of one coordinate from each list, the first running fastest.
Points tensor_points(const std::vector<double>& first, const std::vector<double>& second);

}  // namespace mirrorflow
