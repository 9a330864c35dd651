#pragma once

#include <optional>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "mesh/axis.hpp"
#include "model/problem.hpp"

namespace mirrorflow {

/// The whole mesh as a map: its axes, and the θ and ω of any point in its own coordinates.
/// The *image* of a point is its other coordinate: ω on a primal mesh, θ on a mirror mesh.
class Chart {
 public:
  Chart(const MeshSettings& settings, const Problem& problem);

  int dimension() const { return static_cast<int>(axes_.size()); }
  const Axis& axis(int d) const { return axes_[d]; }
  const Potential& potential() const { return *potential_; }
  bool mirror() const { return mirror_; }
  /// Along any axis.
  bool periodic() const;
  /// Whether each coordinate of the image depends on one of the mesh's alone.
  bool separable() const { return dimension() == 1 || potential_->separable(); }
  /// Whether the cells are boxes in θ, and in ω.
  bool rectangular_in_theta() const { return !mirror_ || separable(); }
  bool rectangular_in_omega() const { return mirror_ || separable(); }

  /// The lowest and the highest corner, in the mesh's coordinates.
  Point lower() const;
  Point upper() const;
  bool contains(const Point& point) const;
  /// The grid of the given fractions of each side, in the mesh's coordinates.
  Points at_fractions(std::span<const double> fractions) const;
  /// The grid of each side's ends and its point nearest to zero.
  Points extremes() const;

  Points image(const Points& points) const;
  Point image(const Point& point) const;
  /// Of a tensor grid. Beyond a seam, the images of a separable potential go on as in the box.
  Points continued_image(const GridLines& lines) const;
  /// The mesh's coordinates of a θ. Empty if that is outside the domain of a mirror mesh's map.
  std::optional<Point> from_theta(const Point& theta) const;
  Point theta(const Point& point) const { return mirror_ ? image(point) : point; }
  Points theta(const Points& points) const { return mirror_ ? image(points) : points; }
  Points omega(const Points& points) const { return mirror_ ? points : image(points); }

  /// Where cells are rectangles in θ: the θ of a mesh coordinate along one direction. Likewise ω.
  double theta_along(int d, double x) const { return mirror_ ? image_along(d, x) : x; }
  double omega_along(int d, double x) const { return mirror_ ? x : image_along(d, x); }

  /// A point of the mesh in words, for messages.
  std::string describe(const Point& point) const;

 private:
  double image_along(int d, double x) const;

  std::vector<Axis> axes_;
  std::shared_ptr<const Potential> potential_;
  bool mirror_;
};

}  // namespace mirrorflow
