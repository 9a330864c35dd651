#include "points/characteristics/point_noise.hpp"

#include <algorithm>
#include <cmath>

#include "model/inverse_hessian.hpp"
#include "model/region.hpp"
#include "points/characteristics/axis_crossing.hpp"
#include "points/noise.hpp"

namespace mirrorflow {
namespace {

/// The increment of dx = √a(x) dB by the simplified Taylor scheme of weak order 2: Kloeden and
/// Platen (1992), 14.2. `a` and its two derivatives include the step's length.
double taylor_increment(double a, double slope, double bend, double z) {
  if (!(a > 0)) return 0;
  const double correction = std::clamp(bend / 8 - slope * slope / (16 * a), -0.5, 0.5);
  return std::sqrt(a) * (1 + correction) * z + slope / 4 * (z * z - 1);
}

double finite_or_zero(double x) { return std::isfinite(x) ? x : 0; }

Points thetas_at(const Potential& potential, const Points& omegas) {
  Points thetas(omegas.size(), omegas.dimension());
  potential.inverse_gradient_many(omegas.size(), omegas.coordinates, thetas.coordinates);
  return thetas;
}

Points omegas_at(const Potential& potential, const Points& thetas) {
  Points omegas(thetas.size(), thetas.dimension());
  potential.gradient_many(thetas.size(), thetas.coordinates, omegas.coordinates);
  return omegas;
}

/// A constant, diagonal H.
class ConstantNoise final : public PointNoise {
 public:
  explicit ConstantNoise(std::vector<double> inverses) : inverses_(std::move(inverses)) {}

  Points moves(const Points& places, Points normals, double variance,
               const Balance& balance) const override {
    balance(places, normals);
    for (int d = 0; d < places.dimension(); ++d) {
      const double deviation = std::sqrt(variance / inverses_[d]);
      for (double& z : std::span(normals.axis(d), places.size())) z *= deviation;
    }
    return normals;
  }

 private:
  std::vector<double> inverses_;
};

/// Any H, by normal steps as in a training. They are exact if it is constant, and else of order 1.
class NormalNoise final : public PointNoise {
 public:
  explicit NormalNoise(const Potential& potential) : potential_(potential) {}

  bool second_order() const override { return potential_.quadratic(); }

  Points moves(const Points& places, Points normals, double variance,
               const Balance& balance) const override {
    balance(places, normals);
    Points found(places.size(), places.dimension());
    add_noise(potential_, thetas_at(potential_, places), places, normals, variance, found);
    return found;
  }

 private:
  const Potential& potential_;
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
    const std::vector<double> here =
        inverse_hessian(potential_, thetas, omegas).diagonal.coordinates;
    Points beside = thetas;
    for (std::size_t e = 0; e < here.size(); ++e)
      beside.coordinates[e] += 1e-4 * std::sqrt(temperature * step * here[e]);
    const std::vector<double> there = variances(beside);
    for (std::size_t e = 0; e < here.size(); ++e) {
      const double slope = (there[e] - here[e]) / (beside.coordinates[e] - thetas.coordinates[e]);
      velocities.coordinates[e] =
          here[e] * velocities.coordinates[e] + temperature * finite_or_zero(slope);
    }
  }

  Points moves(const Points& places, Points normals, double variance,
               const Balance& balance) const override {
    balance(places, normals);
    const std::vector<double> here = variances(places);
    Points left = places;
    Points right = places;
    for (std::size_t e = 0; e < here.size(); ++e) {
      right.coordinates[e] += 1e-2 * std::sqrt(variance * here[e]);
      left.coordinates[e] -= right.coordinates[e] - places.coordinates[e];
    }
    const std::vector<double> below = variances(left);
    const std::vector<double> above = variances(right);
    for (std::size_t e = 0; e < here.size(); ++e) {
      const double inverse = 1 / (right.coordinates[e] - places.coordinates[e]);
      const double slope = finite_or_zero((above[e] - below[e]) * inverse / 2);
      const double bend = finite_or_zero((above[e] - 2 * here[e] + below[e]) * inverse * inverse);
      normals.coordinates[e] = taylor_increment(variance * here[e], variance * slope,
                                                variance * bend, normals.coordinates[e]);
    }
    return normals;
  }

 private:
  /// H⁻¹ in θ, and H in ω.
  std::vector<double> variances(const Points& places) const {
    if (in_theta_ && !needs_omega_)
      return inverse_hessian(potential_, places, places).diagonal.coordinates;
    if (in_theta_)
      return inverse_hessian(potential_, places, omegas_at(potential_, places))
          .diagonal.coordinates;
    std::vector<double> found =
        inverse_hessian(potential_, thetas_at(potential_, places), places).diagonal.coordinates;
    for (double& entry : found) entry = 1 / entry;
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
    const int size = thetas.dimension();
    const std::size_t count = thetas.size();
    std::vector<double> means(count);
    for (int d = 0; d < size; ++d) {
      for (std::size_t k = 0, e = d * count; k < count; ++k, ++e)
        means[k] += velocities.coordinates[e] *= thetas.coordinates[e];
    }
    for (int d = 0; d < size; ++d) {
      for (std::size_t k = 0, e = d * count; k < count; ++k, ++e) {
        double& drift = velocities.coordinates[e];
        drift = mobility_ * (drift + temperature -
                             thetas.coordinates[e] * (means[k] + (size + 1) * temperature));
      }
    }
  }

  Points moves(const Points& places, Points normals, double variance,
               const Balance& balance) const override {
    const int size = places.dimension();
    const std::size_t count = places.size();
    // Of a weight's normal, once it is projected.
    const auto deviation = [](double weight) { return std::sqrt(std::max(1 - weight, 1e-16)); };
    Points weights(count, size + 1);
    std::ranges::copy(places.coordinates, weights.axis(0));
    double* last = weights.axis(size);
    std::fill_n(last, count, 1.0);
    const auto for_each = [&](int axes, const auto& visit) {
      for (int d = 0; d < axes; ++d) {
        for (std::size_t k = 0, e = d * count; k < count; ++k, ++e)
          visit(k, weights.coordinates[e], normals.coordinates[e]);
      }
    };
    for_each(size, [&](std::size_t k, double weight, double /*z*/) {
      last[k] = std::max(last[k] - weight, 0.0);
    });
    std::vector<double> sums(count);
    // Balancing takes the normals off the tangent, and projecting undoes some of the balance.
    for (int round = 0; round < 3; ++round) {
      std::ranges::fill(sums, 0.0);
      for_each(size + 1, [&](std::size_t k, double weight, double& z) {
        if (round > 0) z *= deviation(weight);
        sums[k] += std::sqrt(weight) * z;
      });
      for_each(size + 1, [&](std::size_t k, double weight, double& z) {
        z = (z - std::sqrt(weight) * sums[k]) / deviation(weight);
      });
      balance(weights, normals);
    }
    const double a = mobility_ * variance;
    std::ranges::fill(sums, 0.0);
    for_each(size + 1, [&](std::size_t k, double weight, double& z) {
      sums[k] += z = taylor_increment(a * weight, a, -a, deviation(weight) * z);
    });
    for_each(size, [&](std::size_t k, double weight, double& move) { move -= weight * sums[k]; });
    Points found(count, size);
    std::copy_n(normals.axis(0), size * count, found.axis(0));
    return found;
  }

 private:
  double mobility_;
};

/// A sum of powers, or the square of a norm. Under the first each coordinate moves by itself, with
/// its exact law. Under the second, a point's direction moves as under the first, on another clock,
/// and θ·ω is a squared Bessel process of dimension d, as it is for p = 2.
class PowerNoise final : public PointNoise {
 public:
  explicit PowerNoise(const Potential& potential)
      : potential_(potential), exponent_(exponent_at_zero(potential)), crossing_(exponent_) {}

  bool second_order() const override { return false; }

  Points moves(const Points& places, Points normals, double variance,
               const Balance& balance) const override {
    const std::size_t count = places.size();
    const int size = places.dimension();
    const Points omegas = off_the_axes(places);
    const Points thetas = thetas_at(potential_, omegas);
    const InverseHessian metric = inverse_hessian(potential_, thetas, omegas);
    balance(thetas, normals);
    std::vector<double> variances(count, variance);
    std::vector<double> radii;
    if (!potential_.separable()) {
      radii = dots(thetas, omegas);
      for (std::size_t k = 0; k < count; ++k)
        variances[k] = on_same_clock(radii[k], variance, size);
      move_radii(thetas, omegas, normals, variance, radii);
    }
    for (int d = 0; d < size; ++d) {
      for (std::size_t k = 0, e = d * count; k < count; ++k, ++e) {
        normals.coordinates[e] =
            move(places.coordinates[e], omegas.coordinates[e],
                 variances[k] / metric.diagonal.coordinates[e], normals.coordinates[e]);
      }
    }
    if (!potential_.separable()) stretch(places, std::move(radii), normals);
    return normals;
  }

 private:
  static std::vector<double> dots(const Points& first, const Points& second) {
    std::vector<double> sums(first.size());
    for (int d = 0; d < first.dimension(); ++d) {
      for (std::size_t k = 0, e = d * sums.size(); k < sums.size(); ++k, ++e)
        sums[k] += first.coordinates[e] * second.coordinates[e];
    }
    return sums;
  }

  /// |ω| is raised to where its power does not underflow, which no norm feels.
  Points off_the_axes(Points omegas) const {
    const std::size_t count = omegas.size();
    const double least = std::pow(10.0, -std::min(30.0, 200 / (exponent_ + 1)));
    std::vector<double> floors(count, potential_.separable() ? least : least * least);
    for (int d = 0; d < omegas.dimension() && !potential_.separable(); ++d) {
      for (std::size_t k = 0, e = d * count; k < count; ++k, ++e)
        floors[k] = std::max(floors[k], least * std::abs(omegas.coordinates[e]));
    }
    for (int d = 0; d < omegas.dimension(); ++d) {
      for (std::size_t k = 0, e = d * count; k < count; ++k, ++e) {
        double& omega = omegas.coordinates[e];
        omega = std::copysign(std::max(std::abs(omega), floors[k]), omega);
      }
    }
    return omegas;
  }

  /// From ω, given the variance `a` of a normal step from `nearby`.
  double move(double omega, double nearby, double a, double z) const {
    const double square = std::pow(crossing_.power() * nearby, 2) / a;
    if (!(square < AxisCrossing::reach * AxisCrossing::reach)) {
      const double slope = (1 - exponent_) * a / nearby;
      return taylor_increment(a, slope, -exponent_ * slope / nearby, z);
    }
    const double unit = nearby / std::pow(square, crossing_.power() / 2);
    return unit * crossing_.change(omega / unit, nearby < 0 ? -z : z);
  }

  /// The variance under which the sum of powers turns a direction as far as the norm does. Its own
  /// radius grows faster, by the factor (α + 1)/2, and the turning slows as the radius grows. From
  /// the origin, any large variance gives a random direction.
  double on_same_clock(double radius, double variance, int size) const {
    const double factor = (exponent_ + 1) / 2;
    const double growth = std::min(factor * std::log1p(size * variance / radius), 30.0);
    return radius / (factor * size) * std::expm1(growth);
  }

  /// Takes each θ·ω through the step, as the square of a length in d dimensions.
  static void move_radii(const Points& thetas, const Points& omegas, const Points& normals,
                         double variance, std::vector<double>& radii) {
    std::ranges::fill(radii, 0.0);
    for (int d = 0; d < thetas.dimension(); ++d) {
      for (std::size_t k = 0, e = d * radii.size(); k < radii.size(); ++k, ++e) {
        const double omega = omegas.coordinates[e];
        const double length = std::copysign(std::sqrt(thetas.coordinates[e] * omega), omega);
        radii[k] += std::pow(length + std::sqrt(variance) * normals.coordinates[e], 2);
      }
    }
  }

  /// Changes the moves so that they end in the same directions, at those θ·ω.
  void stretch(const Points& places, std::vector<double> radii, Points& moves) const {
    for (std::size_t e = 0; e < moves.coordinates.size(); ++e)
      moves.coordinates[e] += places.coordinates[e];
    const std::vector<double> reached = dots(thetas_at(potential_, moves), moves);
    for (std::size_t k = 0; k < radii.size(); ++k) radii[k] = std::sqrt(radii[k] / reached[k]);
    for (int d = 0; d < moves.dimension(); ++d) {
      for (std::size_t k = 0, e = d * radii.size(); k < radii.size(); ++k, ++e)
        moves.coordinates[e] = radii[k] * moves.coordinates[e] - places.coordinates[e];
    }
  }

  const Potential& potential_;
  double exponent_;
  AxisCrossing crossing_;
};

}  // namespace

std::unique_ptr<PointNoise> noise_for(const Potential& potential, int size) {
  const bool separable = potential.separable();
  const bool any_theta =
      is_everything(size, [&](ConstVector theta) { return potential.contains(theta); });
  const Points origin(1, size);
  if (potential.quadratic() && separable) {
    return std::make_unique<ConstantNoise>(
        inverse_hessian(potential, origin, origin).diagonal.coordinates);
  }
  // With one parameter, the square of a norm is quadratic.
  if (exponent_at_zero(potential) != 1 && (separable || size > 1))
    return std::make_unique<PowerNoise>(potential);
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
  return std::make_unique<NormalNoise>(potential);
}

}  // namespace mirrorflow
