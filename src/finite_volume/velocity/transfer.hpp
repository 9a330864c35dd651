// Between the nodes and the mesh, a tile at a time and one direction after the other.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "finite_volume/fluxes/stage.hpp"
#include "finite_volume/velocity/nodes.hpp"

namespace mirrorflow {

/// From values at the nodes to values at the targets.
class Interpolator {
 public:
  /// On the grid's device.
  static std::unique_ptr<Interpolator> make(const NodeGrid& grid);
  virtual ~Interpolator() = default;

  /// The values must stay as they are until the next call.
  virtual void use(const double* node_values) = 0;
  /// The targets from `before` ahead of the tile's first to `after` past its last, indexed from
  /// its first. They are overwritten by the next call.
  virtual View<double> at(const Block& tile, int before, int after) = 0;
};

/// An interpolator for each coordinate of a velocity.
class VelocityInterpolator {
 public:
  explicit VelocityInterpolator(const NodeGrid& grid);

  /// One coordinate after the other.
  void use(const std::vector<double>& node_velocities);
  std::array<View<double>, most_mesh_dimensions> at(const Block& tile, int before, int after);

 private:
  std::vector<std::unique_ptr<Interpolator>> coordinates_;
};

/// The transpose: from the cells' masses to masses at the nodes.
class Spreader {
 public:
  static std::unique_ptr<Spreader> make(const NodeGrid& grid);
  virtual ~Spreader() = default;

  virtual void restart() = 0;
  virtual void add(const Block& tile, ConstView masses) = 0;
  /// This rank's part of each node's mass, from all the tiles since `restart`.
  virtual std::span<const double> finish() = 0;
};

struct CardTransfer {
  static constexpr const char* symbol = "mirrorflow_transfer";
  std::unique_ptr<Interpolator> (*interpolator)(const NodeGrid& grid);
  std::unique_ptr<Spreader> (*spreader)(const NodeGrid& grid);
};

}  // namespace mirrorflow
