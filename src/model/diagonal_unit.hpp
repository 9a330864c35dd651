#pragma once

#include "model/batched_unit.hpp"

namespace mirrorflow {

/// The diagonal linear network of Woodworth and others (2020): `scale` · Σ (uᵢ² − vᵢ²) xᵢ, with
/// θ = (u, v).
class DiagonalUnit final : public BatchedUnit {
 public:
  DiagonalUnit(std::size_t inputs, double scale) : inputs_(inputs), scale_(scale) {}

  double scale() const { return scale_; }
  std::size_t inputs() const override { return inputs_; }
  std::size_t parameters() const override { return 2 * inputs_; }

  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override;

 private:
  std::size_t inputs_;
  double scale_;
};

}  // namespace mirrorflow
