// Between the nodes and the mesh on the card, where a tile is all of a rank's cells.
#pragma once

#include <functional>

#include "core/cuda/runtime.cuh"
#include "finite_volume/velocity/transfer.hpp"

namespace mirrorflow::cuda {

/// A block-diagonal matrix that acts along one direction of a grid.
class Pass {
 public:
  /// What one thread computes: at most `nodes_per_piece` outputs, from one range of inputs.
  struct Group {
    int first_in, inputs, first_out, outputs;
    std::size_t first_weight;
  };

  /// Adds a block, whose weight(input, output) counts both from the block's first.
  void add(int first_in, int inputs, int first_out, int outputs,
           const std::function<double(int, int)>& weight);
  /// `others` are the indices along the other directions. No block may be added afterwards.
  void apply(int d, const Block& others, ConstView in, View<double> out);

 private:
  std::vector<Group> groups_;
  std::vector<double> weights_;
  std::pmr::vector<Group> groups_on_card_{managed_memory()};
  std::pmr::vector<double> weights_on_card_{managed_memory()};
};

/// Values on the card for a block of indices, with a piece's worth of spare rows behind them.
struct GridValues {
  explicit GridValues(const Block& indices);

  Block block;
  DeviceArray storage;
  View<double> view;
};

class CardInterpolator final : public Interpolator {
 public:
  explicit CardInterpolator(const NodeGrid& grid);

  void use(const double* node_values) override { unsent_ = node_values; }
  View<double> at(const Block& tile, int before, int after) override;
  /// At the targets along all directions but the last, and at the nodes along that.
  ConstView bands();

 private:
  const NodeGrid& grid_;
  const double* unsent_ = nullptr;
  std::array<Pass, most_mesh_dimensions> passes_;
  std::vector<GridValues> inputs_;  // of each pass
  CellArray out_;                   // made when it is first needed
};

/// Along the last direction it goes by chunks of a piece, whose parts are then added. A kernel that
/// fills the `lines` itself, in the order of the cells, gets the very same bits.
class CardSpreader final : public Spreader {
 public:
  struct Chunk {
    int first, end;  ///< of its cells
    int first_line;  ///< of those of its piece's nodes
  };

  explicit CardSpreader(const NodeGrid& grid);

  void restart() override {}
  void add(const Block& tile, ConstView masses) override;
  std::span<const double> finish() override;

  const std::vector<Chunk>& chunks() const { return chunks_; }
  View<double> lines() const { return outputs_.back().view; }
  void add_lines();

 private:
  const NodeGrid& grid_;
  std::vector<Chunk> chunks_;
  std::array<Pass, most_mesh_dimensions + 1> passes_;  // the last one gives the lines
  std::vector<GridValues> outputs_;                    // of each pass
  std::pmr::vector<double> masses_;
};

}  // namespace mirrorflow::cuda
