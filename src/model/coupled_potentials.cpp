#include "model/coupled_potentials.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/array_passes.hpp"
#include "core/array_sums.hpp"
#include "core/cholesky.hpp"
#include "model/potential_passes.hpp"
#include "model/separable.hpp"

namespace mirrorflow {
namespace {

double dot(ConstVector a, ConstVector b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

class Quadratic final : public FormedPotential {
 public:
  Quadratic(std::size_t size, std::vector<double> matrix)
      : size_(size), matrix_(std::move(matrix)) {
    std::vector<double> factor = matrix_;
    factor_cholesky(size, factor);
    inverse_ = invert_cholesky(size, factor);
    diagonal_ = std::ranges::count(matrix_, 0.0) == size * (size - 1);
  }

  double value(ConstVector theta) const override {
    std::vector<double> omega(size_);
    gradient(theta, omega);
    return dot(theta, omega) / 2;
  }
  void gradient(ConstVector theta, Vector omega) const override { apply(matrix_, 1, theta, omega); }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    apply(inverse_, 1, omega, theta);
  }
  void hessian(ConstVector /*theta*/, Vector matrix) const override {
    std::copy(matrix_.begin(), matrix_.end(), matrix.begin());
  }
  InverseHessian inverse_hessian(const Points& thetas, const Points& /*omegas*/) const override {
    if (!diagonal_) return invert_hessians(*this, thetas);
    InverseHessian result{thetas.blank()};
    for (int d = 0; d < thetas.dimension(); ++d)
      for_all<passes::fill>(points_of(thetas), 1 / matrix_[d * (size_ + 1)],
                            result.diagonal.axis(d));
    return result;
  }
  std::optional<PotentialForm> form() const override {
    return PotentialForm{
        .kind = PotentialKind::quadratic, .matrix = matrix_.data(), .inverse = inverse_.data()};
  }
  bool separable() const override { return diagonal_; }
  bool quadratic() const override { return true; }
  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    apply(matrix_, n, thetas, omegas);
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    apply(inverse_, n, omegas, thetas);
  }

 private:
  void apply(ConstVector a, std::size_t n, ConstVector from, Vector to) const {
    std::vector<double> copy;
    if (from.data() == to.data()) from = copy = {from.begin(), from.end()};
    for (std::size_t i = 0; i < size_; ++i) {
      double* sums = to.data() + i * n;
      std::fill_n(sums, n, 0.0);
      for (std::size_t j = 0; j < size_; ++j) {
        const double entry = a[i * size_ + j];
        if (entry == 0) continue;
        for (std::size_t k = 0; k < n; ++k) sums[k] += entry * from[j * n + k];
      }
    }
  }

  std::size_t size_;
  std::vector<double> matrix_;
  std::vector<double> inverse_;
  bool diagonal_;
};

/// The gradients of ½‖·‖ₚ² and ½‖·‖_q² are each other's inverse when 1/p + 1/q = 1.
class NormSquared final : public FormedPotential {
 public:
  explicit NormSquared(double p) : p_(p), q_(p / (p - 1)) {}

  double value(ConstVector theta) const override { return std::pow(passes::p_norm(theta, p_), 2); }
  void gradient(ConstVector theta, Vector omega) const override { gradient_many(1, theta, omega); }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    inverse_gradient_many(1, omega, theta);
  }
  /// 2(2 − p) g gᵀ + 2(p − 1) diag |u|^(p − 2), with u = θ/‖θ‖ₚ and g = sign(u) |u|^(p − 1).
  /// It has no limit at the origin, where 2I stands in.
  void hessian(ConstVector theta, Vector matrix) const override {
    const std::size_t size = theta.size();
    const double length = passes::p_norm(theta, p_);
    if (length == 0) return Separable(terms::Square{2}, size).hessian(theta, matrix);
    // Until its turn comes, each row's place on the diagonal holds |u|^(p − 2).
    const auto g = [&](std::size_t d) {
      const double bent = matrix[d * size + d];
      return std::isinf(bent) ? 0 : bent * (theta[d] / length);
    };
    for (std::size_t d = 0; d < size; ++d) {
      matrix[d * size + d] = std::pow(std::abs(theta[d] / length), p_ - 2);
    }
    for (std::size_t i = 0; i < size; ++i) {
      const double first = 2 * (2 - p_) * g(i);
      for (std::size_t j = i + 1; j < size; ++j) {
        matrix[i * size + j] = matrix[j * size + i] = first * g(j);
      }
      matrix[i * size + i] = first * g(i) + 2 * (p_ - 1) * matrix[i * size + i];
    }
  }
  /// The same formula for the dual norm is (q − 1) diag(θ/ω) + (2 − q) θθᵀ / θ·ω.
  InverseHessian inverse_hessian(const Points& thetas, const Points& omegas) const override {
    InverseHessian result{slopes_of_power(q_ - 1, thetas, omegas), {}, 2 - q_};
    DeviceArray dots = dot_products(thetas, omegas);
    for_all<passes::invert_root>(entries_of(dots), dots);
    for_all<passes::stretch_point>(axes_of(thetas), dots, result.directions.emplace_back(thetas));
    return result;
  }
  std::optional<PotentialForm> form() const override {
    return PotentialForm{PotentialKind::norm_squared, p_};
  }
  double exponent_at_zero() const override { return q_ - 1; }
  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    if (n > 0) duality_map_many(n, thetas.size() / n, thetas.data(), p_, 2, omegas.data());
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    if (n > 0) duality_map_many(n, omegas.size() / n, omegas.data(), q_, 0.5, thetas.data());
  }

 private:
  double p_;
  double q_;
};

class Simplex final : public FormedPotential {
 public:
  explicit Simplex(std::size_t size) : size_(size) {}

  double value(ConstVector theta) const override { return passes::simplex_value(theta); }
  void gradient(ConstVector theta, Vector omega) const override {
    passes::simplex_gradient(theta, omega);
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    passes::simplex_inverse(omega, theta);
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    constexpr std::size_t block = 256;
    double last[block];
    double totals[block];
    for (std::size_t start = 0; start < n; start += block) {
      const std::size_t count = std::min(block, n - start);
      std::fill_n(last, count, 0.0);
      std::fill_n(totals, count, 0.0);
      for (std::size_t d = 0; d < size_; ++d) {
        const double* omega = &omegas[d * n + start];
        for (std::size_t k = 0; k < count; ++k) last[k] = std::min(-omega[k], last[k]);
      }
      for (std::size_t d = 0; d < size_; ++d) {
        double* shares = &thetas[d * n + start];
        for (std::size_t k = 0; k < count; ++k) shares[k] = omegas[d * n + start + k] + last[k];
        exp_many(count, shares, shares);
        for (std::size_t k = 0; k < count; ++k) totals[k] += shares[k];
      }
      exp_many(count, last, last);
      for (std::size_t d = 0; d < size_; ++d) {
        for (std::size_t k = 0; k < count; ++k) thetas[d * n + start + k] /= totals[k] + last[k];
      }
    }
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    std::fill_n(matrix.begin(), size_ * size_, 1 / passes::last_weight(theta));
    for (std::size_t d = 0; d < size_; ++d) matrix[d * size_ + d] += 1 / theta[d];
  }
  /// diag θ − θθᵀ.
  InverseHessian inverse_hessian(const Points& thetas, const Points& /*omegas*/) const override {
    return {thetas, {thetas}, -1};
  }
  std::optional<PotentialForm> form() const override {
    return PotentialForm{PotentialKind::simplex, 0, terms::positives};
  }
  bool contains(ConstVector theta) const override {
    return std::ranges::all_of(theta, [](double x) { return x > 0; }) &&
           passes::last_weight(theta) > 0;
  }
  std::string domain() const override {
    return size_ == 2 ? "theta1 > 0, theta2 > 0 and theta1 + theta2 < 1"
                      : "theta_i > 0 for every i, with a sum below 1";
  }

 private:
  std::size_t size_;
};

}  // namespace

std::shared_ptr<const Potential> quadratic_potential(std::size_t size, std::vector<double> matrix) {
  return std::make_shared<Quadratic>(size, std::move(matrix));
}

std::shared_ptr<const Potential> norm_squared_potential(double p) {
  return std::make_shared<NormSquared>(p);
}

std::shared_ptr<const Potential> simplex_potential(std::size_t size) {
  return std::make_shared<Simplex>(size);
}

}  // namespace mirrorflow
