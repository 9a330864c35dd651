// Sums over a rank's cells that know their shapes, on either device.
#pragma once

#include <limits>

#include "finite_volume/fluxes/stage.hpp"

namespace mirrorflow {

/// The integrals over the mesh that need the cells themselves.
struct CellSums {
  double mass = 0;
  double dissipation = 0;  ///< ∫ ρ vᵀH⁻¹v
  double entropy = 0;      ///< −∫ ρ log ρ
  double min_density = std::numeric_limits<double>::infinity();
};

struct SumKernels {
  static constexpr const char* symbol = "mirrorflow_sum_kernels";

  void (*add_cell_sums)(const Geometry& geometry, const Block& tile, const TileVelocity& velocity,
                        ConstView masses, CellSums& sums);
  double (*least_density)(const Geometry& geometry, ConstView masses);

  // These read one ghost.
  /// By how much the entropy of the cells' averages is too large, which leaves an error of order 4.
  double (*excess_entropy)(const Geometry& geometry, const Block& tile, ConstView masses);
  /// Along each direction, the L1 norm of the second difference of ρ, or of π.
  std::array<double, 3> (*second_differences)(const Geometry& geometry, bool in_omega,
                                              ConstView masses);
};

const SumKernels& sum_kernels(Device device);

}  // namespace mirrorflow
