#include "transport/stage.hpp"

#include <algorithm>

#include "transport/kernels.hpp"

namespace mirrorflow {

std::vector<Block> make_tiles(const Index& cells) {
  // Columns of about equal width, each starting on a whole vector.
  const int columns = (cells[0] + tile_size[0] - 1) / tile_size[0];
  const int width = padded((cells[0] + columns - 1) / columns);
  std::vector<Block> tiles;
  for (int i = 0; i < cells[0]; i += width) {
    for (int j = 0; j < cells[1]; j += tile_size[1]) {
      tiles.push_back(
          {{i, j}, {std::min(width, cells[0] - i), std::min(tile_size[1], cells[1] - j)}});
    }
  }
  return tiles;
}

Transport::Transport(const Geometry& geometry, Kernel kernel, Limiter limiter)
    : geometry_(geometry),
      kernel_(kernel),
      limiter_(limiter),
      scratch_(scratch_rows * scratch_stride) {}

double Transport::advance(const Block& tile, const TileVelocity& velocity, const Stage& stage) {
  const TileWork work{
      geometry_, tile, velocity, stage, {scratch_.data() + ArrayLayout::margin, scratch_stride}};
  switch (kernel_) {
    case Kernel::first_order:
      return advance_first_order(work);
    case Kernel::second_order:
      return advance_second_order(work, limiter_);
    case Kernel::hancock:
      return advance_hancock(work, limiter_);
    case Kernel::fourth_order:
      break;
  }
  return advance_fourth_order(work);
}

}  // namespace mirrorflow
