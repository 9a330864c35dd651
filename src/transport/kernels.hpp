// The entry points of the transport kernels, each dispatched on the instruction set.
#pragma once

#include "transport/stage.hpp"

namespace mirrorflow {

/// Scratch rows have room for a tile's row and a plane's margins.
inline constexpr int scratch_stride =
    (padded(tile_size[0]) + 2 * ArrayLayout::margin) | widest_vector;
inline constexpr int scratch_rows = 2 * (tile_size[1] + 2 * ArrayLayout::ghosts) + 8;

struct TileWork {
  const Geometry& geometry;
  Block tile;
  TileVelocity velocity;
  Stage stage;
  Rows<double> scratch;
};

/// Each returns the tile's rate.
double advance_first_order(const TileWork& work);
double advance_second_order(const TileWork& work, Limiter limiter);
double advance_hancock(const TileWork& work, Limiter limiter);
double advance_fourth_order(const TileWork& work);

}  // namespace mirrorflow
