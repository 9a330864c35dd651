#include "mesh/partition.hpp"

#include <fmt/core.h>

#include <limits>

#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

constexpr int narrowest = ArrayLayout::ghosts;

/// Zeros if there is none.
Index best_grid(const Index& cells, int ranks) {
  Index grid{};
  double shortest = std::numeric_limits<double>::infinity();
  // The shortest total cut wins, and among equals the one with the longest rows.
  for (int across = 1; across <= ranks && cells[0] / across >= narrowest; ++across) {
    const int up = ranks / across;
    if (across * up != ranks || cells[1] / up < narrowest) continue;
    const double cut = (across - 1.0) * cells[1] + (up - 1.0) * cells[0];
    if (cut < shortest) {
      shortest = cut;
      grid = {across, up};
    }
  }
  return grid;
}

}  // namespace

bool Partition::exists(const Index& cells, int ranks) { return best_grid(cells, ranks)[0] > 0; }

Partition::Partition(const Index& cells, int ranks)
    : cells_(cells), grid_(best_grid(cells, ranks)) {
  if (grid_[0] == 0) {
    throw InputError(
        fmt::format("too many ranks for the mesh: {} ranks cannot share {} x {} cells in "
                    "rectangles of at least "
                    "{} x {}. Use fewer ranks or more cells",
                    ranks, cells[0], cells[1], narrowest, narrowest));
  }
}

int Partition::first_cell(int d, int position) const {
  return static_cast<int>(static_cast<long>(cells_[d]) * position / grid_[d]);
}

Block Partition::block(int rank) const {
  const Index position{rank % grid_[0], rank / grid_[0]};
  Block block;
  for (int d = 0; d < mesh_dimensions; ++d) {
    block.first[d] = first_cell(d, position[d]);
    block.count[d] = first_cell(d, position[d] + 1) - block.first[d];
  }
  return block;
}

int Partition::owner(const Index& cell) const {
  const auto position = [&](int d) {
    return static_cast<int>(((cell[d] + 1L) * grid_[d] - 1) / cells_[d]);
  };
  return position(1) * grid_[0] + position(0);
}

}  // namespace mirrorflow
