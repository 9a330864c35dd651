#include <fmt/format.h>

#include <algorithm>

#include "core/array_passes.hpp"
#include "model/catalogue.hpp"
#include "model/diagonal_unit.hpp"
#include "model/formula_unit.hpp"
#include "model/potential_form.hpp"
#include "model/units.hpp"

namespace mirrorflow {
namespace {

class Scaled final : public FormedPotential {
 public:
  Scaled(Shared<Potential> base, double scale) : base_(std::move(base)), scale_(scale) {}

  double value(ConstVector theta) const override { return scale_ * base_->value(theta); }
  void gradient(ConstVector theta, Vector omega) const override {
    base_->gradient(theta, omega);
    multiply(omega.first(theta.size()));
  }
  void inverse_gradient(ConstVector omega, Vector theta) const override {
    base_->inverse_gradient(unscaled(omega), theta);
  }
  void hessian(ConstVector theta, Vector matrix) const override {
    base_->hessian(theta, matrix);
    multiply(matrix.first(theta.size() * theta.size()));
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
    multiply(omegas.first(thetas.size()));
  }
  void inverse_gradient_many(std::size_t n, ConstVector omegas, Vector thetas) const override {
    base_->inverse_gradient_many(n, unscaled(omegas), thetas);
  }

  bool accepts(std::size_t parameters) const override { return base_->accepts(parameters); }
  InverseHessian inverse_hessian(const Points& thetas, const Points& omegas) const override {
    Points base_omegas = omegas;
    for_all<passes::divide>(entries_of(omegas), scale_, base_omegas);
    InverseHessian result = mirrorflow::inverse_hessian(*base_, thetas, base_omegas);
    for_all<passes::divide>(entries_of(thetas), scale_, result.diagonal);
    result.factor /= scale_;
    return result;
  }
  std::optional<PotentialForm> form() const override {
    std::optional<PotentialForm> found = form_of(*base_);
    if (found) found->scale *= scale_;
    return found;
  }
  double exponent_at_zero() const override { return mirrorflow::exponent_at_zero(*base_); }

 private:
  std::vector<double> unscaled(ConstVector omegas) const {
    std::vector<double> result(omegas.begin(), omegas.end());
    for (double& entry : result) entry /= scale_;
    return result;
  }
  void multiply(Vector values) const {
    for (double& entry : values) entry *= scale_;
  }

  Shared<Potential> base_;
  double scale_;
};

class ScaledUnit final : public BatchedUnit {
 public:
  ScaledUnit(Shared<Unit> base, double scale) : base_(std::move(base)), scale_(scale) {}

  std::size_t inputs() const override { return base_->inputs(); }
  std::size_t parameters() const override { return base_->parameters(); }
  bool smooth() const override { return base_->smooth(); }
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override {
    base_->evaluate_many(x, n, thetas, values, slopes);
    for (double& entry : values.first(n)) entry *= scale_;
    for (double& entry : slopes) entry *= scale_;
  }

 private:
  Shared<Unit> base_;
  double scale_;
};

}  // namespace

Shared<Unit> scaled(Shared<Unit> unit, double scale) {
  if (scale == 1) return unit;
  if (std::optional<UnitForm> form = form_of(*unit)) {
    form->scale *= scale;
    return unit_of(*form);
  }
  if (const auto* diagonal = dynamic_cast<const DiagonalUnit*>(unit.get()))
    return std::make_shared<DiagonalUnit>(diagonal->inputs(), scale * diagonal->scale());
  std::vector<Shared<Unit>> outputs(unit->outputs());
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const Shared<Unit> output(unit, &unit->output(k));
    const auto* typed = dynamic_cast<const FormulaUnit*>(output.get());
    outputs[k] =
        typed != nullptr ? typed->times(scale) : std::make_shared<ScaledUnit>(output, scale);
  }
  return side_by_side(std::move(outputs));
}

Shared<Potential> scaled(Shared<Potential> potential, double scale) {
  if (scale == 1) return potential;
  return std::make_shared<Scaled>(std::move(potential), scale);
}

}  // namespace mirrorflow
