#pragma once

#include <memory>
#include <vector>

#include "finite_volume/fluxes/cell_sums.hpp"
#include "finite_volume/velocity/transfer.hpp"

namespace mirrorflow {

/// Hancock's step on the card as one kernel, which interpolates the velocity, moves the masses, and
/// spreads them to the nodes.
class FusedStep {
 public:
  virtual ~FusedStep() = default;

  /// The velocities are at the nodes. The `mean` over the step moves the masses, and the `present`
  /// one serves the `sums`, unless those are null.
  virtual Outflow take(const Stage& stage, const std::vector<double>& mean,
                       const std::vector<double>& present, CellSums* sums) = 0;
};

struct CardFusion {
  static constexpr const char* symbol = "mirrorflow_fusion";
  /// Null unless the cells are rectangles in ω, in two dimensions, with few nodes in each piece.
  std::unique_ptr<FusedStep> (*make)(const Geometry& geometry, const NodeGrid& vertices,
                                     const NodeGrid& cells, Spreader& spreader, Limiter limiter);
};

}  // namespace mirrorflow
