// What the transport kernels share. Highway includes this once for each instruction set.
#if defined(MIRRORFLOW_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_LANES_INL
#undef MIRRORFLOW_LANES_INL
#else
#define MIRRORFLOW_LANES_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "transport/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Lanes = hn::Vec<Tag>;
constexpr int lanes = hn::MaxLanes(Tag());

HWY_INLINE Lanes all(double value) { return hn::Set(Tag(), value); }
HWY_INLINE Lanes load(const double* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void store(double* to, Lanes value) { hn::StoreU(value, Tag(), to); }
HWY_INLINE double largest(Lanes value) { return hn::GetLane(hn::MaxOfLanes(Tag(), value)); }
HWY_INLINE double total(Lanes value) { return hn::GetLane(hn::SumOfLanes(Tag(), value)); }
HWY_INLINE Lanes positive_part(Lanes value) { return hn::Max(value, all(0)); }

/// Puts `fill` in the lanes that hang over the end of a row with `left` cells to go.
HWY_INLINE Lanes within(int left, Lanes value, double fill = 0) {
  if (HWY_LIKELY(left >= lanes)) return value;
  return hn::IfThenElse(hn::FirstN(Tag(), left), value, all(fill));
}

/// The argument nearest to zero if all have the same sign, and otherwise zero.
HWY_INLINE Lanes minmod(Lanes a, Lanes b) {
  return hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), all(0)));
}
HWY_INLINE Lanes minmod(Lanes a, Lanes b, Lanes c) {
  return hn::Max(hn::Min(hn::Min(a, b), c), hn::Min(hn::Max(hn::Max(a, b), c), all(0)));
}

/// Whether the lower faces along direction d of the cells with index k in the tile are a wall.
HWY_INLINE bool is_wall(const TileWork& work, int d, int k) {
  const int vertex = work.tile.first[d] + k;
  return (vertex == 0 && work.geometry.wall[d][0]) ||
         (vertex == work.geometry.cells[d] && work.geometry.wall[d][1]);
}

/// Clears the entries of a row of upright faces that are walls.
HWY_INLINE void close_walls(const TileWork& work, double* faces) {
  for (const int i : {0, work.tile.count[0], work.tile.count[0] + 1}) {
    if (is_wall(work, 0, i)) faces[i] = 0;
  }
}

/// A plane as the tile indexes it.
template <class Value>
HWY_INLINE Rows<Value> in_tile(const Block& tile, Rows<Value> plane) {
  return plane.first != nullptr ? plane.from(tile.first[1], tile.first[0]) : plane;
}

/// The tile's cells in ω: rectangles, or curved with stored vertices.
template <bool curved>
class MirrorCells;

template <>
class MirrorCells<false> {
 public:
  HWY_INLINE explicit MirrorCells(const TileWork& work) {
    for (int d = 0; d < mesh_dimensions; ++d) {
      length[d] = work.geometry.omega[d].length.at(work.tile.first[d]);
      inverse[d] = work.geometry.omega[d].inverse.at(work.tile.first[d]);
      growth[d] = work.geometry.omega[d].growth.at(work.tile.first[d]);
    }
  }
  HWY_INLINE Lanes inverse_capacity(int i, int j) const {
    return load(inverse[0] + i) * all(inverse[1][j]);
  }
  /// The relative change of capacity from cell to cell along direction d.
  template <int d>
  HWY_INLINE Lanes capacity_growth(int i, int j) const {
    return d == 0 ? load(growth[0] + i) : all(growth[1][j]);
  }
  /// The change in component c of ω from vertex (i, j) to the next along direction d.
  template <int c, int d>
  HWY_INLINE Lanes rise(int i, int j) const {
    static_assert(c == d);
    return d == 0 ? load(length[0] + i) : all(length[1][j]);
  }

 private:
  const double* length[mesh_dimensions];
  const double* inverse[mesh_dimensions];
  const double* growth[mesh_dimensions];
};

template <>
class MirrorCells<true> {
 public:
  HWY_INLINE explicit MirrorCells(const TileWork& work)
      : vertex{in_tile(work.tile, work.geometry.curved_vertex[0].rows()),
               in_tile(work.tile, work.geometry.curved_vertex[1].rows())},
        inverse(in_tile(work.tile, work.geometry.inverse_curved_area.rows())) {}
  HWY_INLINE Lanes inverse_capacity(int i, int j) const { return load(inverse[j] + i); }
  template <int d>
  HWY_INLINE Lanes capacity_growth(int i, int j) const {
    const Lanes before = inverse_capacity(i - (1 - d), j - d);
    const Lanes after = inverse_capacity(i + (1 - d), j + d);
    return (before - after) / (before + after);
  }
  template <int c, int d>
  HWY_INLINE Lanes rise(int i, int j) const {
    return load(vertex[c][j + d] + i + (1 - d)) - load(vertex[c][j] + i);
  }

  ConstRows vertex[mesh_dimensions];
  ConstRows inverse;
};

/// Fills row j of the mirror density π = m / κ, with a margin of `reach` cells.
template <class Cells>
HWY_INLINE void mirror_density_row(const Cells& cells, const double* masses, int j, int width,
                                   int reach, double* HWY_RESTRICT density) {
  const int first = -((reach + lanes - 1) / lanes * lanes);
  for (int i = first; i < width + reach; i += lanes) {
    store(density + i, load(masses + i) * cells.inverse_capacity(i, j));
  }
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
