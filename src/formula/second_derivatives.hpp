#pragma once

#include <optional>

#include "formula/formula.hpp"
#include "formula/program.hpp"

namespace mirrorflow {

/// The exact diagonal of a formula's Hessian.
class SecondDerivatives {
 public:
  /// Empty if the formula has a kink, or a quotient or a root of its coordinates. Those may hide a
  /// removable singularity, near which the exact derivatives would be lost in rounding.
  static std::optional<SecondDerivatives> of(const Formula& formula);

  /// ∂²/∂xᵢ² for each coordinate at each point, on any device.
  Points operator()(const Points& points, double time) const;

 private:
  SecondDerivatives(Formula formula, formula::Program<double> program)
      : formula_(std::move(formula)), program_(std::move(program)) {}

  Formula formula_;
  formula::Program<double> program_;
};

}  // namespace mirrorflow
