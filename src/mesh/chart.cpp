#include "mesh/chart.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace mirrorflow {

Chart::Chart(const MeshSettings& settings, const Problem& problem)
    : potential_(problem.model.potential), mirror_(settings.coordinates == Coordinates::mirror) {
  for (int d = 0; d < settings.dimension(); ++d)
    axes_.emplace_back(settings, d, problem.domain.periodic(d));
}

bool Chart::periodic() const { return std::ranges::any_of(axes_, &Axis::periodic); }

Point Chart::lower() const {
  Point corner = Point::filled(dimension());
  std::ranges::transform(axes_, corner.begin(), &Axis::lower);
  return corner;
}

Point Chart::upper() const {
  Point corner = Point::filled(dimension());
  std::ranges::transform(axes_, corner.begin(), &Axis::upper);
  return corner;
}

bool Chart::contains(const Point& point) const {
  for (int d = 0; d < dimension(); ++d) {
    if (!(point[d] >= axes_[d].lower() && point[d] <= axes_[d].upper())) return false;
  }
  return true;
}

Points Chart::at_fractions(std::span<const double> fractions) const {
  GridLines lines(dimension());
  for (int d = 0; d < dimension(); ++d) {
    for (const double fraction : fractions)
      lines[d].push_back(std::lerp(axes_[d].lower(), axes_[d].upper(), fraction));
  }
  return tensor_points(lines);
}

Points Chart::extremes() const {
  GridLines lines;
  for (const Axis& axis : axes_)
    lines.push_back({axis.lower(), std::clamp(0.0, axis.lower(), axis.upper()), axis.upper()});
  return tensor_points(lines);
}

Points Chart::image(const Points& points) const {
  Points images(points.size(), dimension());
  if (mirror_) {
    potential_->inverse_gradient_many(points.size(), points.coordinates, images.coordinates);
  } else {
    potential_->gradient_many(points.size(), points.coordinates, images.coordinates);
  }
  return images;
}

Point Chart::image(const Point& point) const {
  Points one(1, dimension());
  one.set(0, point);
  return image(one)[0];
}

std::optional<Point> Chart::from_theta(const Point& theta) const {
  if (!mirror_) return theta;
  if (!potential_->contains(theta)) return std::nullopt;
  Point omega = theta;
  potential_->gradient(theta, omega);
  return omega;
}

Points Chart::continued_image(const GridLines& lines) const {
  if (!periodic() || !separable()) return image(tensor_points(lines));
  GridLines images(lines.size());
  for (int d = 0; d < dimension(); ++d) {
    const double lower = axes_[d].lower();
    const double upper = axes_[d].upper();
    for (const double x : lines[d]) {
      const int periods = x < lower ? -1 : x > upper ? 1 : 0;
      images[d].push_back(image_along(d, x - periods * (upper - lower)) +
                          periods * (image_along(d, upper) - image_along(d, lower)));
    }
  }
  return tensor_points(images);
}

double Chart::image_along(int d, double x) const {
  Point point = upper();
  point[d] = x;
  return image(point)[d];
}

std::string Chart::describe(const Point& point) const {
  const std::string text = fmt::format("theta = ({:.6g})", fmt::join(theta(point), ", "));
  return mirror_ ? fmt::format("{}, omega = ({:.6g})", text, fmt::join(point, ", ")) : text;
}

}  // namespace mirrorflow
