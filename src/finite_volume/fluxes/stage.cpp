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
  if (kernel_ == Kernel::fourth_order) return advance_fourth_order(work);
  if (kernel_ == Kernel::hancock) return {advance_hancock(work, limiter_)};
  return {
      advance_muscl(work, kernel_ == Kernel::first_order ? std::nullopt : std::optional(limiter_))};
}

}  // namespace mirrorflow
