#pragma once

#include <optional>

#include "mirrorflow/model.hpp"
#include "model/formula.hpp"

namespace mirrorflow {

/// The terms of the free energy beside the risk.
struct Energy {
  double weight_decay = 0;
  double temperature = 0;
  std::optional<Formula> confinement;  ///< V(theta1, theta2, …)
  std::optional<Formula> interaction;  ///< W(r)

  /// The external potential λ‖θ‖²/2 + V(θ), which does not depend on the density.
  bool has_external() const { return weight_decay != 0 || confinement.has_value(); }
  double external(ConstVector theta) const;
  /// V is differentiated numerically, with a step that shrinks near a singularity or where the
  /// formula stops being defined.
  void external_gradient(ConstVector theta, Vector gradient) const;

  /// dW/dr at r > 0, likewise.
  double interaction_slope(double r) const;
};

}  // namespace mirrorflow
