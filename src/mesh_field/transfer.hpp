// Between the nodes and the mesh, a tile at a time. The work along direction 1 is done once for
// each piece of direction 2 in a column of tiles, so a cell costs about one row of weights.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "mesh_field/nodes.hpp"

namespace mirrorflow {

/// From values at the nodes to values at the targets.
class Interpolator {
 public:
  explicit Interpolator(const NodeGrid& grid);

  /// The values must stay as they are until the next call.
  void use(const double* node_values);

  /// The targets from `before` ahead of the tile's first to `after` past its last, indexed from
  /// its first. The rows are overwritten by the next call.
  Rows<double> at(const Block& tile, int before, int after);

 private:
  /// One piece of direction 2, already interpolated along direction 1.
  struct Band {
    const NodeAxis::Piece* piece = nullptr;
    int column = 0;
    Buffer rows;
  };
  ConstRows band(const NodeAxis::Piece& piece, const Block& tile, int before, int after);

  const NodeGrid& grid_;
  ConstRows values_;
  std::array<Band, 2> bands_;  // neighbouring tiles share vertices, so two pieces are in use
  Buffer out_;
};

/// The transpose: from the cells' masses to masses at the nodes.
class Spreader {
 public:
  explicit Spreader(const NodeGrid& grid);

  void restart();
  void add(const Block& tile, ConstRows masses);
  /// This rank's part of each node's mass, from all the tiles since `restart`.
  std::span<const double> finish();

 private:
  const NodeGrid& grid_;
  const NodeAxis::Piece* piece_ = nullptr;
  Block tile_;
  Buffer band_;
  std::vector<double> masses_;
};

}  // namespace mirrorflow
