#pragma once

#include <optional>
#include <vector>

#include "formula/formula.hpp"
#include "mirrorflow/model.hpp"

namespace mirrorflow {

/// The terms of the free energy beside the risk.
struct Energy {
  /// In a case with schedules, these two only say that the term exists. Take values from `at`.
  double weight_decay = 0;
  double temperature = 0;
  std::optional<Formula> confinement;  ///< V(theta1, theta2, …, t)
  std::optional<Formula> interaction;  ///< W(r, z1, z2, z3). It is `directional` if it uses a z
  std::optional<Formula> weight_decay_schedule{};
  std::optional<Formula> temperature_schedule{};
  bool moving_confinement = false;
  bool directional = false;
  double time = 0;  ///< at which V is taken

  bool external_scheduled() const { return weight_decay_schedule || moving_confinement; }
  bool scheduled() const { return external_scheduled() || temperature_schedule; }
  /// The terms as they are at that time. Throws InputError if a schedule is negative or not finite.
  Energy at(double now) const;

  /// The external potential λ‖θ‖²/2 + V(θ), which does not depend on the density.
  bool has_external() const { return weight_decay != 0 || confinement.has_value(); }
  double external(ConstVector theta) const;
  std::vector<double> external(const Points& thetas) const;

  /// W at the separation θ − θ′, and likewise its gradient, which is zero at zero.
  double kernel(ConstVector gap) const;
  void kernel_gradient(ConstVector gap, Vector gradient) const;
  /// dW/dr at r > 0, along the first axis.
  double interaction_slope(double r) const;
};

/// A kernel sees this many components of θ − θ′ at most.
inline constexpr std::size_t kernel_components = 3;

}  // namespace mirrorflow
