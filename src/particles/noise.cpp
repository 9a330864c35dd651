// Where H is unbounded, as on the axes for p < 2, noise of covariance s·H(θ) throws the particles
// that land there far away, and no practical step cures it. So along each ω_d the reach δ solves
//   δ² · (θ_d(ω + δ e_d) − θ_d(ω − δ e_d)) / (2δ) = s,
// which is δ² (H⁻¹)_dd = s with a secant in place of the derivative. Only the correlation of the
// two coordinates comes from H(θ).
#include "particles/noise.hpp"

#include <algorithm>
#include <cmath>

namespace mirrorflow {
namespace {

/// The error in the equation from which one correction is enough.
constexpr double near_enough = 0.03;

struct Shape {
  Point reach;
  double correlation;
};

/// From the Hessian at a point, with stand-ins where it is singular.
Shape shape_at(const Potential& potential, const Point& theta, double variance) {
  std::array<double, 4> hessian{};
  potential.hessian(theta, hessian);
  Shape shape{{}, hessian[1] / std::sqrt(hessian[0] * hessian[3])};
  if (!(std::abs(shape.correlation) < 1)) shape.correlation = 0;
  for (int d = 0; d < mesh_dimensions; ++d) {
    const double square = variance * hessian[3 * d] * (1 - shape.correlation * shape.correlation);
    shape.reach[d] = std::sqrt(std::isnormal(square) ? square : variance);
  }
  return shape;
}

/// The left side over the right, which is infinite if the reach leaves the domain.
double excess(const Potential& potential, const Point& omega, int d, double reach,
              double variance) {
  std::array<Point, 2> thetas{};
  for (int side = 0; side < 2; ++side) {
    Point probe = omega;
    probe[d] += side == 0 ? -reach : reach;
    if (!potential.contains_mirror(probe)) return HUGE_VAL;
    potential.inverse_gradient(probe, thetas[side]);
  }
  return reach * std::max(thetas[1][d] - thetas[0][d], 0.0) / (2 * variance);
}

/// By the secant method in logarithms, in which the left side has a slope of at least 1.
double solve_reach(const Potential& potential, const Point& omega, int d, double reach,
                   double variance) {
  double change = 0;
  double last_error = 0;
  for (int iteration = 0; iteration < 40; ++iteration) {
    const double error = std::log(excess(potential, omega, d, reach, variance));
    const double secant = (error - last_error) / change;
    const double slope = std::isfinite(secant) ? std::max(secant, 1.0) : 2;
    change = std::clamp(-error / slope, -1.0, 1.0);
    reach *= std::exp(change);
    if (std::abs(error) < near_enough) break;
    last_error = error;
  }
  return reach;
}

/// Most particles need one correction, and that is done for all at once.
void average_reach(const Potential& potential, const Points& omegas, int d, double variance,
                   std::vector<Shape>& shapes) {
  const std::size_t count = omegas.size();
  std::array<Points, 2> thetas{Points(count), Points(count)};
  Points probes = omegas;
  for (int side = 0; side < 2; ++side) {
    for (std::size_t k = 0; k < count; ++k) {
      probes.axis(d)[k] = omegas.axis(d)[k] + (side == 0 ? -1 : 1) * shapes[k].reach[d];
      if (!potential.contains_mirror(probes[k])) probes.axis(d)[k] = omegas.axis(d)[k];
    }
    potential.inverse_gradient_many(count, probes.coordinates, thetas[side].coordinates);
  }
  for (std::size_t k = 0; k < count; ++k) {
    double& reach = shapes[k].reach[d];
    const double ratio = reach * (thetas[1].axis(d)[k] - thetas[0].axis(d)[k]) / (2 * variance);
    reach = std::abs(ratio - 1) < near_enough
                ? reach / std::sqrt(ratio)
                : solve_reach(potential, omegas[k], d, reach, variance);
  }
}

}  // namespace

void add_noise(const Potential& potential, const Points& thetas, const Points& omegas,
               const Points& normals, double variance, Points& sums) {
  const bool constant = potential.quadratic();
  std::vector<Shape> shapes(constant ? std::min<std::size_t>(1, thetas.size()) : thetas.size());
  for (std::size_t k = 0; k < shapes.size(); ++k)
    shapes[k] = shape_at(potential, thetas[k], variance);
  for (int d = 0; d < mesh_dimensions && !constant; ++d)
    average_reach(potential, omegas, d, variance, shapes);

  for (std::size_t k = 0; k < thetas.size(); ++k) {
    // A reach is the deviation of one coordinate given the other.
    const Shape& shape = shapes[constant ? 0 : k];
    const double first = normals[k][0] / std::sqrt(1 - shape.correlation * shape.correlation);
    sums.axis(0)[k] += shape.reach[0] * first;
    sums.axis(1)[k] += shape.reach[1] * (shape.correlation * first + normals[k][1]);
  }
}

}  // namespace mirrorflow
