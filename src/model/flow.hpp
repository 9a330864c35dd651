#pragma once

#include <optional>

#include "core/point.hpp"
#include "formula/formula.hpp"

namespace mirrorflow {

/// A velocity v = dω/dt given in advance, in place of −∇Φ, to verify the transport alone.
class PrescribedFlow {
 public:
  virtual ~PrescribedFlow() = default;

  virtual void evaluate(const Points& thetas, double time, Points& velocities) const = 0;

  /// Whether the velocity is the same at every time.
  virtual bool steady() const = 0;

  /// Its components, if the user gave them as formulas.
  virtual std::span<const Formula> formulas() const { return {}; }

  /// Where the particle at θ at `time` started if H = I, where the flow has a closed form for that.
  virtual std::optional<std::vector<double>> origin(std::vector<double> theta,
                                                    double time) const = 0;
};

}  // namespace mirrorflow
