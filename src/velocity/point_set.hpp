#pragma once

#include <vector>

#include "model/inverse_hessian.hpp"

namespace mirrorflow {

/// This rank's share of some weighted points, which move under their own velocity: one scrambling
/// of the characteristics, the units of a training, or the cloud that finds a mesh's box.
/// Its arrays are on one device, but for the predictions, which are on the CPU.
struct PointSet {
  DeviceArray masses;  ///< over all ranks they add up to 1
  Points omegas{};
  /// log π, the density in ω. Empty if the points do not carry one.
  DeviceArray log_densities{};
  /// Takes the start's error of sampling out of the entropy, as a control variate.
  double entropy_correction = 0;
  Points thetas{};

  // What `Velocity::evaluate` derives from the masses and θ.
  Points velocities{};
  std::vector<double> predictions{};  ///< at the examples
  double interaction_energy = 0;      ///< this rank's part
  bool interpolated = false;          ///< whether the velocity went through a lattice
  bool single = false;                ///< or was summed in single precision

  // What the characteristics add to that.
  InverseHessian metric{};  ///< unless it is constant
  /// The two parts of a `Curvature`.
  Points curvatures{};
  DeviceArray other_curvature{};
};

using PointSets = std::vector<PointSet>;

}  // namespace mirrorflow
