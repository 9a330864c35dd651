#pragma once

#include <memory>

#include "core/point.hpp"
#include "formula/formula.hpp"
#include "model/batched_unit.hpp"

namespace mirrorflow {

/// `scale` times a formula whose variables are θ and then x.
class FormulaUnit final : public BatchedUnit {
 public:
  FormulaUnit(Formula formula, std::size_t inputs, std::size_t parameters);
  std::shared_ptr<const Unit> times(double scale) const;

  const Formula& formula() const { return formula_; }
  double scale() const { return scale_; }

  std::size_t inputs() const override { return inputs_; }
  std::size_t parameters() const override { return parameters_; }
  bool smooth() const override { return formula_.smooth(); }

  double value(ConstVector x, ConstVector theta) const override;
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override;

 private:
  Points arguments(ConstVector x, std::size_t n, ConstVector thetas) const;

  Formula formula_;
  std::size_t inputs_;
  std::size_t parameters_;
  double scale_ = 1;
};

}  // namespace mirrorflow
