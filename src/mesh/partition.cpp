#include "mesh/partition.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "core/failure.hpp"
#include "mesh/cell_array.hpp"

namespace mirrorflow {
namespace {

constexpr int narrowest = ArrayLayout::ghosts;

Index padded_with_ones(const std::vector<int>& counts) {
  Index index{1, 1, 1};
  std::ranges::copy(counts, index.begin());
  return index;
}

/// Zeros if there is none.
Index best_grid(const Index& cells, int ranks) {
  const auto fits = [&](int d, int parts) {
    return cells[d] == 1 ? parts == 1 : cells[d] / parts >= narrowest;
  };
  Index best{};
  double smallest = std::numeric_limits<double>::infinity();
  // The smallest total cut wins, and among equals the one with the longest rows.
  for (int across = 1; across <= ranks && fits(0, across); ++across) {
    for (int up = 1; ranks % across == 0 && up <= ranks / across && fits(1, up); ++up) {
      const Index grid{across, up, ranks / across / up};
      if (across * up * grid[2] != ranks || !fits(2, grid[2])) continue;
      double cut = 0;
      for (int d = 0; d < most_mesh_dimensions; ++d)
        cut += (grid[d] - 1.0) * cells[(d + 1) % 3] * cells[(d + 2) % 3];
      if (cut < smallest) {
        smallest = cut;
        best = grid;
      }
    }
  }
  return best;
}

}  // namespace

bool Partition::exists(const std::vector<int>& cells, int ranks) {
  return best_grid(padded_with_ones(cells), ranks)[0] > 0;
}

Partition::Partition(const std::vector<int>& cells, int ranks)
    : dimension_(static_cast<int>(cells.size())),
      cells_(padded_with_ones(cells)),
      grid_(best_grid(cells_, ranks)) {
  if (grid_[0] == 0) {
    throw Refusal(Code::bad_mesh,
                  "too many ranks for the mesh: {} ranks cannot share {} cells in blocks of at "
                  "least {}.\nUse fewer ranks or more cells",
                  ranks, text(cells_), text({narrowest, narrowest, narrowest}));
  }
}

std::string Partition::text(const Index& counts) const {
  return fmt::format("{}", fmt::join(list(counts), " x "));
}

int Partition::first_cell(int d, int position) const {
  return static_cast<int>(static_cast<long>(cells_[d]) * position / grid_[d]);
}

Block Partition::block(int rank) const {
  const Index position{rank % grid_[0], rank / grid_[0] % grid_[1], rank / grid_[0] / grid_[1]};
  Block block;
  for (int d = 0; d < most_mesh_dimensions; ++d) {
    block.first[d] = first_cell(d, position[d]);
    block.count[d] = first_cell(d, position[d] + 1) - block.first[d];
  }
  return block;
}

int Partition::owner(const Index& cell) const {
  const auto position = [&](int d) {
    return static_cast<int>(((cell[d] + 1L) * grid_[d] - 1) / cells_[d]);
  };
  return (position(2) * grid_[1] + position(1)) * grid_[0] + position(0);
}

}  // namespace mirrorflow
