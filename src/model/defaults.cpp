// What the public classes do unless a part overrides it.
#include "core/point.hpp"
#include "mirrorflow/model.hpp"

namespace mirrorflow {
namespace {

template <class Map>
void map_points(std::size_t n, ConstVector from, Vector to, const Map& map) {
  for (std::size_t k = 0; k < n; ++k) {
    Point image{};
    map(Point{from[k], from[n + k]}, image);
    to[k] = image[0];
    to[n + k] = image[1];
  }
}

}  // namespace

void Potential::gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const {
  map_points(n, thetas, omegas, [&](ConstVector theta, Vector omega) { gradient(theta, omega); });
}

void Potential::inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const {
  map_points(n, omegas, thetas,
             [&](ConstVector omega, Vector theta) { inverse_gradient(omega, theta); });
}

double Potential::bregman(ConstVector a, ConstVector b) const {
  Point omega{};
  gradient(b, omega);
  double divergence = value(a) - value(b);
  for (int d = 0; d < mesh_dimensions; ++d) divergence -= omega[d] * (a[d] - b[d]);
  return divergence;
}

void Unit::evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                         Vector slopes) const {
  for (std::size_t k = 0; k < n; ++k) values[k] = value(x, Point{thetas[k], thetas[n + k]});
  if (slopes.empty()) return;
  map_points(n, thetas, slopes,
             [&](ConstVector theta, Vector slope) { gradient(x, theta, slope); });
}

}  // namespace mirrorflow
