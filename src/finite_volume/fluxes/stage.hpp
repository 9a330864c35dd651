// One stage of the upwind transport, on one tile of cells. Plain arrays only.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "core/device_array.hpp"
#include "mesh/cell_array.hpp"
#include "mesh/geometry.hpp"
#include "model/limiter.hpp"

namespace mirrorflow {

/// The largest tile: its velocities and stencils stay in the second-level cache.
constexpr Index tile_size(int dimension) {
  return dimension == 3 ? Index{96, 12, 12} : Index{256, dimension == 2 ? 30 : 1, 1};
}

/// A rank's cells as tiles. Those that follow each other along the last direction form a column,
/// and come together. On the card there is one tile.
std::vector<Block> make_tiles(int dimension, const Index& cells, Device device = {});

/// v at a tile's vertices, indexed from its first vertex. Hancock's kernel and that of order 4 read
/// one more on each side.
using TileVelocity = std::array<ConstView, most_mesh_dimensions>;

/// out = keep · base + (1 − keep) · E, where E is the result of a forward Euler step.
struct Blend {
  double keep = 0;
  ConstView base;
  View<double> out;
};

struct Stage {
  double step = 0;   ///< of the forward Euler step
  ConstView masses;  ///< with two ghosts filled, or at order 4 all of them
  Blend result;
  Blend second_output;  ///< a second result, if `out` is set (order 4 only)
  ConstView source{};  ///< a rate of the masses, if it is set, which the caller of the kernels adds
};

/// Hancock's takes a whole step of order 2, given the velocity's mean over it. The others take a
/// forward Euler step.
enum class Kernel { first_order, second_order, hancock, fourth_order };

/// What a stage has met. A cell's *rate* is its outflow over its capacity, for an Euler step times
/// the most by which a face's density can exceed the cell's. If step · rate ≤ 1, its mass stays
/// positive.
struct Outflow {
  double rate = 0;  ///< the largest
  // Only at order 4, whose steps may be longer than that.
  double mean_rate = 0;  ///< under the masses
  double deficit = 0;    ///< the negative masses that were raised to zero

  void join(const Outflow& other) {
    *this = {std::max(rate, other.rate), mean_rate + other.mean_rate, deficit + other.deficit};
  }
};

class Transport {
 public:
  Transport(const Geometry& geometry, Kernel kernel, Limiter limiter);

  Outflow advance(const Block& tile, const TileVelocity& velocity, const Stage& stage);

 private:
  const Geometry& geometry_;
  Kernel kernel_;
  Limiter limiter_;
  DeviceArray scratch_;
  std::vector<CellArray> arrays_;  // in its place on the card
};

}  // namespace mirrorflow
