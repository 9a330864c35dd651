// Where H is unbounded, as on the axes for p < 2, noise of covariance s·H(θ) throws the particles
// that land there far away, and no practical step cures it. So along each ω_d the reach δ solves
//   δ² · (θ_d(ω + δ e_d) − θ_d(ω − δ e_d)) / (2δ) = s,
// which is δ² (H⁻¹)_dd = s with a secant in place of the derivative. Only the correlations of the
// coordinates come from H(θ).
#include "points/noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cholesky.hpp"

namespace mirrorflow {
namespace {

/// The error in the equation from which one correction is enough.
constexpr double near_enough = 0.03;

/// Normal noise whose covariance is the Hessian at one point, with stand-ins where that is
/// singular.
class Shape {
 public:
  Shape(const Potential& potential, std::size_t size)
      : potential_(potential), size_(size), hessian_(size * size), unexplained_(size, 1.0) {}

  void move_to(ConstVector theta) {
    potential_.hessian(theta, hessian_);
    if (size_ == 2) {
      correlation_ = hessian_[1] / std::sqrt(hessian_[0] * hessian_[3]);
      if (!(std::abs(correlation_) < 1)) correlation_ = 0;
      unexplained_[0] = unexplained_[1] = 1 - correlation_ * correlation_;
    } else if (!potential_.separable()) {
      factor_correlations();
    }
  }

  /// The deviation of one coordinate, given the others.
  double reach(std::size_t d, double variance) const {
    const double square = variance * hessian_[d * size_ + d] * unexplained_[d];
    return std::sqrt(std::isnormal(square) ? square : variance);
  }

  /// Turns standard normal numbers into the noise, in units of each coordinate's reach.
  void correlate(Vector z) const {
    if (size_ == 2) {
      z[0] /= std::sqrt(unexplained_[0]);
      z[1] += correlation_ * z[0];
    }
    for (std::size_t i = size_; !factor_.empty() && i-- > 0;) {
      double sum = 0;
      for (std::size_t j = 0; j <= i; ++j) sum += factor_[i * size_ + j] * z[j];
      z[i] = sum / std::sqrt(unexplained_[i]);
    }
  }

 private:
  void factor_correlations() {
    factor_ = hessian_;
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = 0; j < size_; ++j) {
        double& entry = factor_[i * size_ + j];
        entry /= std::sqrt(hessian_[i * size_ + i] * hessian_[j * size_ + j]);
        if (!(std::abs(entry) < 1)) entry = i == j ? 1 : 0;
      }
    }
    std::ranges::fill(unexplained_, 1.0);
    if (!factor_cholesky(size_, factor_)) return factor_.clear();
    const std::vector<double> inverse = invert_cholesky(size_, factor_);
    for (std::size_t d = 0; d < size_; ++d) unexplained_[d] = 1 / inverse[d * size_ + d];
  }

  const Potential& potential_;
  std::size_t size_;
  std::vector<double> hessian_;
  std::vector<double> unexplained_;  // the share of each variance that the other coordinates leave
  double correlation_ = 0;           // of two coordinates, which have closed forms
  std::vector<double> factor_;       // Cholesky's, of the correlations of more
};

/// The left side over the right, which is infinite if the reach leaves the domain. `omega` comes
/// back as it was, and `theta` is room to work in.
double excess(const Potential& potential, Vector omega, Vector theta, int d, double reach,
              double variance) {
  const double middle = omega[d];
  double rise = 0;
  for (const double side : {-1.0, 1.0}) {
    omega[d] = middle + side * reach;
    const bool inside = potential.contains_mirror(omega);
    if (inside) potential.inverse_gradient(omega, theta);
    omega[d] = middle;
    if (!inside) return HUGE_VAL;
    rise += side * theta[d];
  }
  return reach * std::max(rise, 0.0) / (2 * variance);
}

/// By the secant method in logarithms, in which the left side has a slope of at least 1.
double solve_reach(const Potential& potential, Vector omega, Vector theta, int d, double reach,
                   double variance) {
  double change = 0;
  double last_error = 0;
  for (int iteration = 0; iteration < 40; ++iteration) {
    const double error = std::log(excess(potential, omega, theta, d, reach, variance));
    const double secant = (error - last_error) / change;
    const double slope = std::isfinite(secant) ? std::max(secant, 1.0) : 2;
    change = std::clamp(-error / slope, -1.0, 1.0);
    reach *= std::exp(change);
    if (std::abs(error) < near_enough) break;
    last_error = error;
  }
  return reach;
}

/// Corrects the reaches along the coordinates from `first` to before `last`. Most particles need
/// one correction, and that is done for all at once.
void average_reaches(const Potential& potential, const Points& omegas, int first, int last,
                     double variance, Points& reaches) {
  const std::size_t count = omegas.size();
  std::array<Points, 2> thetas{omegas, omegas};
  Points probes = omegas;
  std::vector<double> omega(omegas.dimension());
  std::vector<double> theta(omegas.dimension());
  for (int side = 0; side < 2; ++side) {
    for (std::size_t e = first * count; e < last * count; ++e) {
      probes.coordinates[e] = omegas.coordinates[e] + (side == 0 ? -1 : 1) * reaches.coordinates[e];
    }
    for (std::size_t k = 0; k < count; ++k) {
      probes.load(k, omega);
      if (potential.contains_mirror(omega)) continue;
      omegas.load(k, omega);
      probes.store(k, omega);
    }
    potential.inverse_gradient_many(count, probes.coordinates, thetas[side].coordinates);
  }
  for (int d = first; d < last; ++d) {
    for (std::size_t k = 0, e = d * count; k < count; ++k, ++e) {
      double& reach = reaches.coordinates[e];
      const double ratio =
          reach * (thetas[1].coordinates[e] - thetas[0].coordinates[e]) / (2 * variance);
      if (std::abs(ratio - 1) < near_enough) {
        reach /= std::sqrt(ratio);
      } else {
        omegas.load(k, omega);
        reach = solve_reach(potential, omega, theta, d, reach, variance);
      }
    }
  }
}

}  // namespace

void add_noise(const Potential& potential, const Points& thetas, const Points& omegas,
               Points& normals, double variance, Points& sums) {
  const std::size_t count = thetas.size();
  const int size = thetas.dimension();
  const bool constant = potential.quadratic();
  const bool independent = potential.separable();
  Shape shape(potential, size);
  Points reaches(constant ? std::min<std::size_t>(1, count) : count, size);
  std::vector<double> point(size);
  for (std::size_t k = 0, shapes = reaches.size(); k < (independent ? shapes : count); ++k) {
    if (k < shapes) {
      thetas.load(k, point);
      shape.move_to(point);
      for (int d = 0; d < size; ++d) reaches.coordinates[d * shapes + k] = shape.reach(d, variance);
    }
    if (independent) continue;
    normals.load(k, point);
    shape.correlate(point);
    normals.store(k, point);
  }
  // Coordinates that do not affect each other can be probed together.
  const int together = independent && size > 2 ? size : 1;
  for (int d = 0; d < size && !constant; d += together) {
    average_reaches(potential, omegas, d, d + together, variance, reaches);
  }
  for (std::size_t e = 0, d = 0; d < size; ++d) {
    for (std::size_t k = 0; k < count; ++k, ++e) {
      sums.coordinates[e] += reaches.coordinates[constant ? d : e] * normals.coordinates[e];
    }
  }
}

}  // namespace mirrorflow
