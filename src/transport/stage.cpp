#include "transport/stage.hpp"

#include <algorithm>

#include "transport/kernels.hpp"

namespace mirrorflow {

std::vector<Block> make_tiles(int dimension, const Index& cells) {
  // Columns of about equal width, each starting on a whole vector.
  Index size = tile_size(dimension);
  const int columns = (cells[0] + size[0] - 1) / size[0];
  size[0] = padded((cells[0] + columns - 1) / columns);
  std::vector<Block> tiles;
  for (int i = 0; i < cells[0]; i += size[0]) {
    for (int j = 0; j < cells[1]; j += size[1]) {
      for (int k = 0; k < cells[2]; k += size[2]) {
        Block& tile = tiles.emplace_back(Block{{i, j, k}, {}});
        for (int d = 0; d < most_mesh_dimensions; ++d)
          tile.count[d] = std::min(size[d], cells[d] - tile.first[d]);
      }
    }
  }
  return tiles;
}

Transport::Transport(const Geometry& geometry, Kernel kernel, Limiter limiter)
    : geometry_(geometry),
      kernel_(kernel),
      limiter_(limiter),
      scratch_(scratch_rows(geometry.dimension) * scratch_stride(geometry.dimension)) {}

double Transport::advance(const Block& tile, const TileVelocity& velocity, const Stage& stage) {
  const TileWork work{geometry_, tile, velocity, stage, scratch_.data() + ArrayLayout::margin};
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
