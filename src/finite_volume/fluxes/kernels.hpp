// The entry points of the transport kernels, each dispatched on the instruction set.
#pragma once

#include <optional>

#include "finite_volume/fluxes/stage.hpp"

namespace mirrorflow {

/// Scratch rows have room for a tile's row and an array's margins.
constexpr int scratch_stride(int dimension) {
  return static_cast<int>(ArrayLayout{tile_size(dimension)}.row_stride());
}
/// Enough for two copies of a tile with its ghosts, and for some rows of each of a few layers.
constexpr int scratch_rows(int dimension) {
  const ArrayLayout layout{tile_size(dimension)};
  return (2 * layout.extent(2) + 16) * layout.extent(1);
}

struct TileWork {
  const Geometry& geometry;
  Block tile;
  TileVelocity velocity;
  Stage stage;
  double* scratch;
};

/// The first two return the tile's rate. With no `limiter` the order is 1.
double advance_muscl(const TileWork& work, std::optional<Limiter> limiter);
double advance_hancock(const TileWork& work, Limiter limiter);
Outflow advance_fourth_order(const TileWork& work);

struct CardTransport {
  static constexpr const char* symbol = "mirrorflow_transport";
  /// The tile is all of the rank's cells. It adds the scratch arrays that it lacks.
  Outflow (*advance)(const TileWork& work, Kernel kernel, Limiter limiter,
                     std::vector<CellArray>& scratch);
};

}  // namespace mirrorflow
