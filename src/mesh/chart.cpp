#include "mesh/chart.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mirrorflow {

Chart::Chart(const MeshSettings& settings, std::shared_ptr<const Potential> potential)
    : axes_{Axis(settings, 0), Axis(settings, 1)},
      potential_(std::move(potential)),
      mirror_(settings.coordinates == Coordinates::mirror) {}

Points Chart::image(const Points& points) const {
  Points images(points.size());
  if (mirror_) {
    potential_->inverse_gradient_many(points.size(), points.coordinates, images.coordinates);
  } else {
    potential_->gradient_many(points.size(), points.coordinates, images.coordinates);
  }
  return images;
}

Point Chart::image(const Point& point) const {
  Points one(1);
  one.set(0, point);
  return image(one)[0];
}

double Chart::image_along(int d, double x) const {
  Point point{axes_[0].upper(), axes_[1].upper()};
  point[d] = x;
  return image(point)[d];
}

std::string Chart::describe(const Point& point) const {
  if (!mirror_) return fmt::format("theta = ({:.6g}, {:.6g})", point[0], point[1]);
  const Point theta = image(point);
  return fmt::format("theta = ({:.6g}, {:.6g}), omega = ({:.6g}, {:.6g})", theta[0], theta[1],
                     point[0], point[1]);
}

Points tensor_points(const std::vector<double>& first, const std::vector<double>& second) {
  Points points(first.size() * second.size());
  for (std::size_t j = 0; j < second.size(); ++j) {
    std::copy(first.begin(), first.end(), points.axis(0) + j * first.size());
    std::fill_n(points.axis(1) + j * first.size(), first.size(), second[j]);
  }
  return points;
}

}  // namespace mirrorflow
