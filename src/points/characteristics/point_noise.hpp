// The noise of the mirror Langevin dynamics, dω = v dt + √(2τH) dB, under one potential. In θ the
// same process is dθ = (H⁻¹v + τ div H⁻¹) dt + √(2τH⁻¹) dB. Each potential is stepped in the
// coordinates in which its coefficients stay bounded.
#pragma once

#include <memory>

#include "mirrorflow/model.hpp"
#include "points/characteristics/balanced_normals.hpp"

namespace mirrorflow {

class PointNoise {
 public:
  virtual ~PointNoise() = default;

  /// Whether a step has weak order 2 under a smooth drift.
  virtual bool second_order() const { return true; }
  /// Whether its coordinates are θ, and not ω.
  virtual bool in_theta() const { return false; }
  /// The normal numbers that a point needs beyond one for each coordinate.
  virtual int further_normals() const { return 0; }
  /// Turns the velocities v into the drift of its coordinates. `step` sets the scale of
  /// differences.
  virtual void to_drift(const Points& /*thetas*/, const Points& /*omegas*/, double /*temperature*/,
                        double /*step*/, Points& /*velocities*/) const {}
  /// Adds the noise in its coordinates, which has mean zero. `variance` is 2τ times the step.
  virtual void diffuse(Points& places, const Points& normals, double variance,
                       const Balance& balance) const = 0;
};

/// Keeps a reference to the potential, which takes `size` parameters.
std::unique_ptr<PointNoise> noise_for(const Potential& potential, int size, Device device = {});

}  // namespace mirrorflow
