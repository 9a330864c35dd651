#pragma once

#include "points/characteristics/dynamics.hpp"

namespace mirrorflow {

/// The change of each point's log π in one step: a quadrature of −div v over the step's stages.
///
/// At a cusp the metric's diagonal ∂θᵢ/∂ωᵢ is infinite, and stages would miss most of its integral.
/// For a coordinate that comes near zero, the integral is taken over θ instead, as ∫ dθᵢ / vᵢ.
class Compression {
 public:
  explicit Compression(const Dynamics& dynamics) : dynamics_(dynamics) {}

  void clear();
  /// Adds an evaluated stage, whose weights add up to 1 over the step.
  void add(double weight, const PointSets& stage);
  /// Sets the log-densities at the step's end.
  void finish(const PointSets& from, double step, PointSets& to) const;

 private:
  struct Means {
    DeviceArray rates;
    // At cusps, for each coordinate: the curvature, and that times the metric.
    DeviceArray curvatures;
    DeviceArray products;
  };

  const Dynamics& dynamics_;
  std::vector<Means> means_;
};

}  // namespace mirrorflow
