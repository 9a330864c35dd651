#pragma once

#include <vector>

#include "model/inverse_hessian.hpp"

namespace mirrorflow {

/// This rank's share of one scrambling's points, which move under their own velocity alone. Every
/// rank has the same range of each set.
struct PointSet {
  std::vector<double> masses;  ///< over all ranks they add up to 1
  Points omegas;
  /// log π, the density in ω. Empty if the flow does not carry one.
  std::vector<double> log_densities{};
  /// Takes the start's error of sampling out of the entropy, as a control variate.
  double entropy_correction = 0;

  // What `Dynamics::evaluate` derives from those.
  Points thetas{};
  Points velocities{};
  std::vector<double> predictions{};
  double interaction_energy = 0;  ///< this rank's part
  InverseHessian metric{};        ///< unless it is constant
  /// The two parts of a `Curvature`.
  Points curvatures{};
  std::vector<double> other_curvature{};
};

using PointSets = std::vector<PointSet>;

}  // namespace mirrorflow
