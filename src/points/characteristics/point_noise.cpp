#include "points/characteristics/point_noise.hpp"

#include <algorithm>
#include <cmath>

#include "core/array_passes.hpp"
#include "core/array_sums.hpp"
#include "model/mirror_map.hpp"
#include "model/potential_passes.hpp"
#include "model/region.hpp"
#include "points/characteristics/axis_crossing.hpp"
#include "points/noise.hpp"

namespace mirrorflow {
namespace {

/// A constant, diagonal H.
class ConstantNoise final : public PointNoise {
 public:
  explicit ConstantNoise(std::vector<double> inverses) : inverses_(std::move(inverses)) {}

  void diffuse(Points& places, const Points& normals, double variance,
               const Balance& balance) const override {
    std::vector<double> deviations = inverses_;
    for (double& entry : deviations) entry = std::sqrt(variance / entry);
    balance.add(places, normals, deviations, places);
  }

 private:
  std::vector<double> inverses_;
};

/// Any H, by normal steps as in a training. They are exact if it is `constant`, and then a matrix
/// times the normals. Otherwise they are of order 1.
class NormalNoise final : public PointNoise {
 public:
  NormalNoise(const Potential& potential, int size, bool constant, Device device)
      : potential_(potential) {
    if (!constant) return;
    const Points origins(size, size);
    Points identity = origins;
    for (int d = 0; d < size; ++d) identity.axis(d)[d] = 1;
    Points columns = origins;
    add_noise(potential, thetas_at(potential, origins), origins, identity, 1, columns);
    matrix_ = {columns.coordinates, device};
  }

  bool second_order() const override { return potential_.quadratic(); }

  void diffuse(Points& places, const Points& normals, double variance,
               const Balance& balance) const override {
    Points balanced = balance(places, normals);
    if (matrix_.empty())
      return add_noise(potential_, thetas_at(potential_, places), Points(places), balanced,
                       variance, places);
    for_all<passes::add_matrix_product>(axes_of(places), std::sqrt(variance), matrix_,
                                        places.dimension(), balanced, places);
  }

 private:
  const Potential& potential_;
  DeviceArray matrix_;
};

/// A separable potential with a smooth H, in θ or in ω. Where the variance vanishes linearly at
/// the domain's boundary, as under Shannon's entropy, a step is a square and so cannot cross it.
class SmoothNoise final : public PointNoise {
 public:
  SmoothNoise(const Potential& potential, int size, bool in_theta, bool bounded)
      : potential_(potential), in_theta_(in_theta), bounded_(bounded) {
    Points unknown = thetas_at(potential, Points(1, size));
    const Points thetas = unknown;
    std::ranges::fill(unknown.coordinates, NAN);
    needs_omega_ =
        !std::isnormal(inverse_hessian(potential, thetas, unknown).diagonal.coordinates[0]);
  }

  /// At a boundary where the variance is not linear, the order falls toward 1.
  bool second_order() const override { return !bounded_; }
  bool in_theta() const override { return in_theta_; }

  void to_drift(const Points& thetas, const Points& omegas, double temperature, double step,
                Points& velocities) const override {
    if (!in_theta_) return;
    const Points here = inverse_hessian(potential_, thetas, omegas).diagonal;
    Points left = thetas.blank();
    Points right = thetas.blank();
    for_all<passes::step_aside>(entries_of(here), 1e-4, temperature * step, here, thetas, left,
                                right);
    for_all<passes::smooth_drift>(entries_of(here), temperature, thetas, right, here,
                                  variances(right), velocities);
  }

  void diffuse(Points& places, const Points& normals, double variance,
               const Balance& balance) const override {
    const Points here = variances(places);
    Points left = places.blank();
    Points right = places.blank();
    for_all<passes::step_aside>(entries_of(here), 1e-2, variance, here, places, left, right);
    for_all<passes::smooth_move>(entries_of(here), variance, right, variances(left), here,
                                 variances(right), balance(places, normals), places);
  }

 private:
  /// H⁻¹ in θ, and H in ω.
  Points variances(const Points& places) const {
    if (in_theta_ && !needs_omega_) return inverse_hessian(potential_, places, places).diagonal;
    if (in_theta_)
      return inverse_hessian(potential_, places, omegas_at(potential_, places)).diagonal;
    Points found = inverse_hessian(potential_, thetas_at(potential_, places), places).diagonal;
    for_all<passes::invert>(entries_of(found), found);
    return found;
  }

  const Potential& potential_;
  bool in_theta_;
  bool bounded_;      // in θ
  bool needs_omega_;  // for its metric, which most potentials find from θ alone
};

/// H⁻¹ = `mobility` · (diag θ − θθᵀ), which is the diffusion of Wright and Fisher. The roots of the
/// d + 1 weights lie on a sphere, and the normals are projected on its tangent. Each weight takes
/// the step of Shannon's entropy, and the sum of those is taken off in proportion. That has the
/// third moments of weak order 2, and with the `bend` below also the second ones.
class SimplexNoise final : public PointNoise {
 public:
  explicit SimplexNoise(double mobility) : mobility_(mobility) {}

  bool in_theta() const override { return true; }
  int further_normals() const override { return 1; }

  void to_drift(const Points& thetas, const Points& /*omegas*/, double temperature, double /*step*/,
                Points& velocities) const override {
    for_all<passes::simplex_drift>(axes_of(thetas), mobility_, temperature, thetas.dimension(),
                                   thetas, dot_products(velocities, thetas), velocities);
  }

  void diffuse(Points& places, const Points& normals, double variance,
               const Balance& balance) const override {
    const int size = places.dimension();
    Points weights = normals.blank();
    weights.put_axes(0, places);
    for_all<passes::fill>(points_of(places), 1, weights.axis(size));
    for_all<passes::take_weight>(axes_in_turn(places), places, weights.axis(size));
    Points moves = normals;
    DeviceArray sums(places.size(), places.device());
    // Balancing takes the normals off the tangent, and projecting undoes some of the balance.
    for (int round = 0; round < 3; ++round) {
      for_all<passes::add_radial_part>(axes_in_turn(moves), round > 0, weights, moves, sums);
      for_all<passes::remove_radial_part>(axes_of(moves), weights, sums, moves);
      moves = balance(weights, moves);
      sums.set_to_zero();
    }
    for_all<passes::simplex_move>(axes_in_turn(moves), mobility_ * variance, weights, moves, sums);
    for_all<passes::add_along>(axes_of(places), -1, sums, weights, moves);
    combine_arrays({{{1, places.axis(0)}, {1, moves.axis(0)}}}, places.coordinates);
  }

 private:
  double mobility_;
};

/// A sum of powers, or the square of a norm. Under the first each coordinate moves by itself, with
/// its exact law. Under the second, a point's direction moves as under the first, on another clock,
/// and θ·ω is a squared Bessel process of dimension d, as it is for p = 2.
class PowerNoise final : public PointNoise {
 public:
  PowerNoise(const Potential& potential, Device device)
      : potential_(potential),
        exponent_(exponent_at_zero(potential)),
        crossing_(exponent_, device) {}

  bool second_order() const override { return false; }

  void diffuse(Points& places, const Points& normals, double variance,
               const Balance& balance) const override {
    const Points omegas = off_the_axes(places);
    const Points thetas = thetas_at(potential_, omegas);
    const Points balanced = balance(thetas, normals);
    DeviceArray variances(places.size(), places.device());
    fill_array(variance, variances);
    if (!potential_.separable())
      for_all<passes::match_clock>(points_of(places), exponent_, places.dimension(),
                                   dot_products(thetas, omegas), variances);
    for_all<passes::power_move>(axes_of(places), crossing_.table(), variances,
                                inverse_hessian(potential_, thetas, omegas).diagonal, omegas,
                                balanced, places);
    if (potential_.separable()) return;
    // The points keep their new directions, and get the θ·ω of their own process.
    DeviceArray radii(places.size(), places.device());
    for_all<passes::add_moved_radius>(axes_in_turn(places), std::sqrt(variance), thetas, omegas,
                                      balanced, radii);
    for_all<passes::root_of_ratio>(points_of(places),
                                   dot_products(thetas_at(potential_, places), places), radii);
    for_all<passes::stretch_point>(axes_of(places), radii, places);
  }

 private:
  /// |ω| is raised to where its power does not underflow, which no norm feels.
  Points off_the_axes(const Points& omegas) const {
    const double least = std::pow(10.0, -std::min(30.0, 200 / (exponent_ + 1)));
    DeviceArray floors(omegas.size(), omegas.device());
    fill_array(potential_.separable() ? least : least * least, floors);
    if (!potential_.separable())
      for_all<passes::raise_floor>(axes_in_turn(omegas), least, omegas, floors);
    Points lifted = omegas.blank();
    for_all<passes::lift_to_floor>(axes_of(omegas), floors, omegas, lifted);
    return lifted;
  }

  const Potential& potential_;
  double exponent_;
  AxisCrossing crossing_;
};

}  // namespace

std::unique_ptr<PointNoise> noise_for(const Potential& potential, int size, Device device) {
  const bool separable = potential.separable();
  const bool any_theta =
      is_everything(size, [&](ConstVector theta) { return potential.contains(theta); });
  const Points origin(1, size);
  if (potential.quadratic() && separable) {
    return std::make_unique<ConstantNoise>(
        inverse_hessian(potential, origin, origin).diagonal.coordinates);
  }
  // With one parameter, the square of a norm is quadratic.
  const bool power = exponent_at_zero(potential) != 1;
  if (power && (separable || size > 1)) return std::make_unique<PowerNoise>(potential, device);
  if (separable) {
    const bool any_omega =
        is_everything(size, [&](ConstVector omega) { return potential.contains_mirror(omega); });
    return std::make_unique<SmoothNoise>(potential, size, any_omega || !any_theta, !any_theta);
  }
  // Of the potentials that know their form, only the simplex's couples a bounded domain.
  if (!any_theta) {
    const InverseHessian metric = inverse_hessian(potential, thetas_at(potential, origin), origin);
    if (metric.factor < 0) return std::make_unique<SimplexNoise>(-metric.factor);
  }
  return std::make_unique<NormalNoise>(potential, size, power || potential.quadratic(), device);
}

}  // namespace mirrorflow
