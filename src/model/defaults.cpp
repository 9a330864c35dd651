// What the public classes do unless a part overrides it.
#include <vector>

#include "mirrorflow/model.hpp"

namespace mirrorflow {
namespace {

/// Calls visit(k, point) for each of n points that are stored one coordinate after the other.
template <class Visit>
void for_points(std::size_t n, ConstVector points, const Visit& visit) {
  if (n == 0) return;
  std::vector<double> point(points.size() / n);
  for (std::size_t k = 0; k < n; ++k) {
    for (std::size_t d = 0; d < point.size(); ++d) point[d] = points[d * n + k];
    visit(k, point);
  }
}

template <class Map>
void map_points(std::size_t n, ConstVector from, Vector to, const Map& map) {
  std::vector<double> image;
  for_points(n, from, [&](std::size_t k, ConstVector point) {
    image.assign(point.size(), 0);
    map(point, image);
    for (std::size_t d = 0; d < image.size(); ++d) to[d * n + k] = image[d];
  });
}

}  // namespace

void Potential::gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const {
  map_points(n, thetas, omegas, [&](ConstVector theta, Vector omega) { gradient(theta, omega); });
}

void Potential::inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const {
  map_points(n, omegas, thetas,
             [&](ConstVector omega, Vector theta) { inverse_gradient(omega, theta); });
}

void Unit::evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                         Vector slopes) const {
  for_points(n, thetas, [&](std::size_t k, ConstVector theta) { values[k] = value(x, theta); });
  if (slopes.empty()) return;
  map_points(n, thetas, slopes,
             [&](ConstVector theta, Vector slope) { gradient(x, theta, slope); });
}

double Loss::joint_value(ConstVector labels, ConstVector predictions) const {
  double sum = 0;
  for (std::size_t k = 0; k < labels.size(); ++k) sum += value(labels[k], predictions[k]);
  return sum;
}

void Loss::joint_gradient(ConstVector labels, ConstVector predictions, Vector slopes) const {
  for (std::size_t k = 0; k < labels.size(); ++k) slopes[k] = derivative(labels[k], predictions[k]);
}

}  // namespace mirrorflow
