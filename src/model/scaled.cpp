#include <fmt/format.h>

#include <algorithm>

#include "model/catalogue.hpp"

namespace mirrorflow {
namespace {

class Scaled final : public Potential {
 public:
  Scaled(Shared<Potential> base, double scale) : base_(std::move(base)), scale_(scale) {}

  double value(ConstVector theta) const override { return scale_ * base_->value(theta); }
  void gradient(ConstVector theta, Vector omega) const override {
    base_->gradient(theta, omega);
    multiply(omega.first(mesh_dimensions));
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    base_->inverse_gradient(unscaled(omega), theta);
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    base_->hessian(theta, matrix);
    multiply(matrix.first(mesh_dimensions * mesh_dimensions));
  }

  bool contains(ConstVector theta) const override { return base_->contains(theta); }
  bool contains_mirror(ConstVector omega) const override {
    return base_->contains_mirror(unscaled(omega));
  }
  std::string domain() const override { return base_->domain(); }
  std::string mirror_domain() const override {
    return fmt::format("{}, after dividing omega by the scale {}", base_->mirror_domain(), scale_);
  }
  bool separable() const override { return base_->separable(); }
  bool quadratic() const override { return base_->quadratic(); }

  void gradient_many(std::size_t n, ConstVector thetas, Vector omegas) const override {
    base_->gradient_many(n, thetas, omegas);
    multiply(omegas.first(mesh_dimensions * n));
  }
  /// In blocks on the stack, since a program's own potential may not work in place.
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    constexpr std::size_t block = 256;
    double from[mesh_dimensions * block];
    double to[mesh_dimensions * block];
    for (std::size_t start = 0; start < n; start += block) {
      const std::size_t count = std::min(block, n - start);
      for (int d = 0; d < mesh_dimensions; ++d) {
        const double* omega = &omegas[d * n + start];
        for (std::size_t k = 0; k < count; ++k) from[d * count + k] = omega[k] / scale_;
      }
      base_->inverse_gradient_many(count, {from, mesh_dimensions * count},
                                   {to, mesh_dimensions * count});
      for (int d = 0; d < mesh_dimensions; ++d) {
        std::copy_n(to + d * count, count, &thetas[d * n + start]);
      }
    }
  }

 private:
  Point unscaled(ConstVector omega) const { return {omega[0] / scale_, omega[1] / scale_}; }
  void multiply(Vector values) const {
    for (double& entry : values) entry *= scale_;
  }

  Shared<Potential> base_;
  double scale_;
};

}  // namespace

Shared<Potential> scaled(Shared<Potential> potential, double scale) {
  if (scale == 1) return potential;
  return std::make_shared<Scaled>(std::move(potential), scale);
}

}  // namespace mirrorflow
