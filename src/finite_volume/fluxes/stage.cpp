#include "finite_volume/fluxes/stage.hpp"

#include <algorithm>
#include <utility>

#include "core/device.hpp"
#include "finite_volume/fluxes/kernels.hpp"

namespace mirrorflow {

std::vector<Block> make_tiles(int dimension, const Index& cells, Device device) {
  if (device == Device::cuda) return {{{}, cells}};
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

/// Only so few are taken because the ends that are cut off a tile make narrow, costly ones.
std::size_t put_interior_first(const Index& grid, const Index& cells, std::vector<Block>& tiles) {
  const Block all{{}, cells};
  Block deep = all;
  for (int d = 0; d < most_mesh_dimensions; ++d) {
    if (grid[d] > 1) deep = deep.with(d, ArrayLayout::ghosts, cells[d] - 2 * ArrayLayout::ghosts);
  }
  std::vector<Block> interior;
  std::vector<Block> others;
  std::size_t taken = 0;
  for (const Block& tile : tiles) {
    // A kernel writes whole vectors, so only a row's last tile may end within one.
    const int first = std::max(tile.first[0], padded(deep.first[0]));
    const int end =
        std::min(tile.end(0), grid[0] > 1 ? deep.end(0) / widest_vector * widest_vector : cells[0]);
    const Block middle = tile.with(0, first, end - first);
    if (8 * taken >= all.size() || end <= first || !deep.contains(middle.first) ||
        !deep.contains(middle.first + middle.count - Index{1, 1, 1})) {
      others.push_back(tile);
      continue;
    }
    interior.push_back(middle);
    taken += middle.size();
    if (first > tile.first[0]) others.push_back(tile.with(0, 0, first));
    if (end < tile.end(0)) others.push_back(tile.with(0, end, tile.end(0) - end));
  }
  // Tiles of one column share their bands.
  std::ranges::stable_sort(others, {}, [](const Block& tile) {
    return std::pair{tile.first[0], tile.count[0]};
  });
  tiles = interior;
  tiles.insert(tiles.end(), others.begin(), others.end());
  return interior.size();
}

Transport::Transport(const Geometry& geometry, Kernel kernel, Limiter limiter)
    : geometry_(geometry), kernel_(kernel), limiter_(limiter) {}

Outflow Transport::advance(const Block& tile, const TileVelocity& velocity, const Stage& stage) {
  if (geometry_.device == Device::cuda) {
    return cuda_part<CardTransport>().advance({geometry_, tile, velocity, stage, nullptr}, kernel_,
                                              limiter_, arrays_);
  }
  if (scratch_.size() == 0)
    scratch_ = DeviceArray(scratch_rows(geometry_.dimension) * scratch_stride(geometry_.dimension));
  const TileWork work{geometry_, tile, velocity, stage, scratch_.data() + ArrayLayout::margin};
  switch (kernel_) {
    case Kernel::first_order:
      return {advance_first_order(work)};
    case Kernel::second_order:
      return {advance_second_order(work, limiter_)};
    case Kernel::hancock:
      return {advance_hancock(work, limiter_)};
    case Kernel::fourth_order:
      break;
  }
  return advance_fourth_order(work);
}

}  // namespace mirrorflow
