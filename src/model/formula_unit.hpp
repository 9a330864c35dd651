#pragma once

#include <array>
#include <memory>

#include "core/point.hpp"
#include "formula/formula.hpp"
#include "mirrorflow/model.hpp"

namespace mirrorflow {

namespace formula {
template <class Real>
class Program;
}

/// `scale` times a formula whose variables are θ and then x.
class FormulaUnit final : public Unit {
 public:
  FormulaUnit(Formula formula, std::size_t inputs, std::size_t parameters);
  std::shared_ptr<const Unit> times(double scale) const;

  std::size_t inputs() const override { return inputs_; }
  std::size_t parameters() const override { return parameters_; }
  bool smooth() const override { return formula_.smooth(); }

  double value(ConstVector x, ConstVector theta) const override;
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override;
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override;
  /// For a smooth formula, in one pass: subtracts `weight` · ∇σ from the velocities, and unless
  /// `bends` is null adds `weight` · ∂²σ/∂θᵢ² to those, wherever it has a value.
  void pull_back(ConstVector x, const Points& thetas, double weight, Points& velocities,
                 Points* bends) const;

 private:
  Points arguments(ConstVector x, std::size_t n, ConstVector thetas) const;

  Formula formula_;
  std::size_t inputs_;
  std::size_t parameters_;
  double scale_ = 1;
  // Without and with the second derivatives. Each is made when it is first needed.
  mutable std::array<std::shared_ptr<const formula::Program<double>>, 2> derivatives_;
};

}  // namespace mirrorflow
