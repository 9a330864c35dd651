#pragma once

#include <cmath>
#include <vector>

#include "model/energy.hpp"

namespace mirrorflow {

/// The interaction W(θ − x) as a unit, whose input x is the partner. Along a periodic axis that is
/// the partner's nearest image. One thread at a time may use it.
class InteractionKernel final : public Unit {
 public:
  /// Nearer to zero, the slope of a smooth W such as sin(r)/r is lost in rounding.
  static constexpr double smallest_resolved_square = 0x1p-27;

  /// `period` has a length in θ for each parameter, which is zero along an axis with walls. With a
  /// `step`, the force is softened so that no move of that step exceeds the distance to the
  /// partner. That matters only within about √step of a singular kernel's centre.
  InteractionKernel(Energy energy, std::vector<double> period, double step = 0);

  std::size_t inputs() const override { return period_.size(); }
  std::size_t parameters() const override { return period_.size(); }
  double value(ConstVector x, ConstVector theta) const override;
  void gradient(ConstVector x, ConstVector theta, Vector slope) const override;
  void evaluate_many(ConstVector x, std::size_t n, ConstVector thetas, Vector values,
                     Vector slopes) const override;
  /// Whether ∇W has a derivative everywhere, also at zero and across a period.
  bool smooth() const override { return smooth_; }

  const Energy& energy() const { return energy_; }
  bool periodic(std::size_t d) const { return period_[d] > 0; }
  double nearest_image(std::size_t d, double gap) const {
    return periodic(d) ? gap - period_[d] * std::nearbyint(gap / period_[d]) : gap;
  }
  /// The divisor of a force that is `stiffness` times the distance.
  double softening(double stiffness) const { return std::hypot(1.0, step_ * stiffness); }

 private:
  ConstVector gap_between(ConstVector x, ConstVector theta) const;
  bool is_smooth() const;

  Energy energy_;
  std::vector<double> period_;
  double step_;
  bool smooth_;
  mutable std::vector<double> gap_;
};

}  // namespace mirrorflow
