// Between the nodes and the mesh, a tile at a time and one direction after the other. The work
// along all directions but the last is done once for each piece of the last in a column of tiles.
// That gives a *band*, and from there a cell costs one row of weights.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/buffer.hpp"
#include "finite_volume/fluxes/stage.hpp"
#include "finite_volume/velocity/nodes.hpp"

namespace mirrorflow {

/// From values at the nodes to values at the targets.
class Interpolator {
 public:
  explicit Interpolator(const NodeGrid& grid);

  /// The values must stay as they are until the next call.
  void use(const double* node_values);

  /// The targets from `before` ahead of the tile's first to `after` past its last, indexed from
  /// its first. They are overwritten by the next call.
  View<double> at(const Block& tile, int before, int after);

 private:
  struct Band {
    const NodeAxis::Piece* piece = nullptr;
    Block section;  // of the targets
    Buffer values;
  };
  ConstView band(const NodeAxis::Piece& piece, const Block& targets, const Index& origin);

  const NodeGrid& grid_;
  ConstView values_;
  std::array<Band, 2> bands_;  // neighbouring tiles share vertices, so two pieces are in use
  Buffer lines_;               // interpolated along the first direction alone
  Buffer out_;
};

/// An interpolator for each coordinate of a velocity.
class VelocityInterpolator {
 public:
  explicit VelocityInterpolator(const NodeGrid& grid);

  /// One coordinate after the other.
  void use(const std::vector<double>& node_velocities);
  std::array<View<double>, most_mesh_dimensions> at(const Block& tile, int before, int after);

 private:
  std::vector<Interpolator> coordinates_;
};

/// The transpose: from the cells' masses to masses at the nodes.
class Spreader {
 public:
  explicit Spreader(const NodeGrid& grid);

  void restart();
  void add(const Block& tile, ConstView masses);
  /// This rank's part of each node's mass, from all the tiles since `restart`.
  std::span<const double> finish();

 private:
  const NodeGrid& grid_;
  const NodeAxis::Piece* piece_ = nullptr;
  Block section_;
  Buffer band_;
  Buffer lines_;
  std::vector<double> masses_;
};

}  // namespace mirrorflow
