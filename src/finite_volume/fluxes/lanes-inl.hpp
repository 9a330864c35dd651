// What the transport kernels share. Highway includes this once for each instruction set.
#if defined(MIRRORFLOW_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_LANES_INL
#undef MIRRORFLOW_LANES_INL
#else
#define MIRRORFLOW_LANES_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>
#include <type_traits>
#include <utility>

#include "finite_volume/fluxes/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Lanes = hn::Vec<Tag>;
constexpr int lanes = hn::MaxLanes(Tag());

HWY_INLINE Lanes all(double value) { return hn::Set(Tag(), value); }
HWY_INLINE Lanes load(const double* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void store(double* to, Lanes value) { hn::StoreU(value, Tag(), to); }
template <class Value>
HWY_INLINE Lanes load(const View<Value>& view, const Index& at) {
  return load(view.at(at));
}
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

// The loops over directions and corners must vanish, so all of these are inlined.
#define MIRRORFLOW_INLINED __attribute__((always_inline))

template <int value>
using Constant = std::integral_constant<int, value>;

/// Calls visit(Constant<k>()) for each k from 0 to count − 1.
template <int count, class Visit>
HWY_INLINE void unrolled(const Visit& visit) {
  if constexpr (count > 0) {
    unrolled<count - 1>(visit);
    visit(Constant<count - 1>());
  }
}

/// The sum of term(Constant<k>()) for each k from 0 to count − 1.
template <int count, class Term>
HWY_INLINE Lanes sum_of(const Term& term) {
  if constexpr (count == 1) {
    return term(Constant<0>());
  } else {
    return sum_of<count - 1>(term) + term(Constant<count - 1>());
  }
}

/// The sum of the values at `at`, and one further along any of the directions in the bit set.
template <int directions>
HWY_INLINE Lanes corner_sum(const ConstView& values, const Index& at) {
  if constexpr (directions == 0) {
    return load(values, at);
  } else {
    constexpr int last = directions >= 4 ? 2 : directions / 2;
    constexpr int others = directions - (1 << last);
    return corner_sum<others>(values, at) + corner_sum<others>(values, at + along(last));
  }
}

template <int D>
constexpr int all_directions = (1 << D) - 1;
/// The directions within a face, and the k-th of those.
template <int D, int normal>
constexpr int face_directions = all_directions<D> - (1 << normal);
constexpr int tangent(int normal, int k) { return k < normal ? k : k + 1; }
template <int D>
constexpr int face_corners = 1 << (D - 1);

/// The kernels go over a tile in slabs along the last direction. A slab has several rows only in
/// three dimensions, and in one there is a single slab.
template <int D>
struct Slabs {
  HWY_INLINE explicit Slabs(const Block& tile)
      : width(tile.count[0]),
        rows(D == 3 ? tile.count[1] : 1),
        count(D > 1 ? tile.count[D - 1] : 1) {}
  static HWY_INLINE Index cell(int i, int row, int slab) {
    return D == 3 ? Index{i, row, slab} : Index{i, D == 2 ? slab : 0, 0};
  }
  /// So many ghost rows in a slab, and ghost slabs, where the mesh has that direction.
  static constexpr int ghost_rows(int ghosts) { return D == 3 ? ghosts : 0; }
  static constexpr int ghost_slabs(int ghosts) { return D > 1 ? ghosts : 0; }

  /// A row of the scratch slab with this number.
  static HWY_INLINE double* scratch(const TileWork& work, int number, int row = 0) {
    constexpr int ghosts = ghost_rows(ArrayLayout::ghosts);
    constexpr int each = (D == 3 ? tile_size(D)[1] : 1) + 2 * ghosts;
    return work.scratch + (number * each + ghosts + row) * scratch_stride(D);
  }

  int width;
  int rows;
  int count;
};

/// Calls kernel(Constant<D>(), whether the cells are curved in ω) for the mesh at hand.
template <class Kernel>
auto with_mesh(const Geometry& geometry, const Kernel& kernel) {
  if (geometry.dimension == 1) return kernel(Constant<1>(), std::false_type());
  if (geometry.dimension == 3) return kernel(Constant<3>(), std::false_type());
  return geometry.shape == Shape::curved_in_omega ? kernel(Constant<2>(), std::true_type())
                                                  : kernel(Constant<2>(), std::false_type());
}

/// Whether the lower faces along direction d of the cells with index k in the tile are a wall.
HWY_INLINE bool is_wall(const TileWork& work, int d, int k) {
  const int vertex = work.tile.first[d] + k;
  return (vertex == 0 && work.geometry.wall[d][0]) ||
         (vertex == work.geometry.cells[d] && work.geometry.wall[d][1]);
}

/// Clears the entries of a row of faces across the first direction that are walls.
HWY_INLINE void close_walls(const TileWork& work, double* faces) {
  for (const int i : {0, work.tile.count[0], work.tile.count[0] + 1}) {
    if (is_wall(work, 0, i)) faces[i] = 0;
  }
}

/// One of the `Sides`' lines for each direction, as the tile indexes them.
template <int D>
class TileLines {
 public:
  TileLines() = default;
  HWY_INLINE TileLines(const AllSides& sides, Line Sides::*line, const Block& tile) {
    for (int d = 0; d < D; ++d) lines_[d] = (sides[d].*line).at(tile.first[d]);
  }
  template <int d>
  HWY_INLINE Lanes at(const Index& cell) const {
    return d == 0 ? load(lines_[0] + cell[0]) : all(lines_[d][cell[d]]);
  }
  /// Over the directions in the bit set.
  template <int directions = all_directions<D>>
  HWY_INLINE Lanes product(const Index& cell) const {
    double across = 1;
    if constexpr ((directions & 2) != 0) across = lines_[1][cell[1]];
    if constexpr ((directions & 4) != 0) across *= lines_[2][cell[2]];
    if constexpr (directions == 1) return at<0>(cell);
    return (directions & 1) != 0 ? at<0>(cell) * all(across) : all(across);
  }

 private:
  const double* lines_[D]{};
};

/// The tile's cells in ω: rectangles, or in two dimensions curved with stored vertices.
template <int D, bool curved>
class MirrorCells {
 public:
  HWY_INLINE explicit MirrorCells(const TileWork& work)
      : length(work.geometry.omega, &Sides::length, work.tile),
        inverse(work.geometry.omega, &Sides::inverse, work.tile),
        growth(work.geometry.omega, &Sides::growth, work.tile) {}
  HWY_INLINE Lanes inverse_capacity(const Index& cell) const { return inverse.product(cell); }
  /// The relative change of capacity from cell to cell along direction d.
  template <int d>
  HWY_INLINE Lanes capacity_growth(const Index& cell) const {
    return growth.template at<d>(cell);
  }
  /// The change in component c of ω from a vertex to the next along direction d.
  template <int c, int d>
  HWY_INLINE Lanes rise(const Index& vertex) const {
    static_assert(c == d);
    return length.template at<d>(vertex);
  }
  /// Of the cell's faces across the normal.
  template <int normal>
  HWY_INLINE Lanes area(const Index& cell) const {
    return length.template product<face_directions<D, normal>>(cell);
  }
  HWY_INLINE void prefetch(const Index& /*cell*/) const {}

 private:
  TileLines<D> length;
  TileLines<D> inverse;
  TileLines<D> growth;
};

template <>
class MirrorCells<2, true> {
 public:
  HWY_INLINE explicit MirrorCells(const TileWork& work)
      : vertices{work.geometry.curved_vertex[0].view().from(work.tile.first),
                 work.geometry.curved_vertex[1].view().from(work.tile.first)},
        inverse(work.geometry.inverse_curved_volume.view().from(work.tile.first)) {}
  HWY_INLINE Lanes inverse_capacity(const Index& cell) const { return load(inverse, cell); }
  template <int d>
  HWY_INLINE Lanes capacity_growth(const Index& cell) const {
    const Lanes before = inverse_capacity(cell - along(d));
    const Lanes after = inverse_capacity(cell + along(d));
    return (before - after) / (before + after);
  }
  template <int c, int d>
  HWY_INLINE Lanes rise(const Index& vertex) const {
    return load(vertices[c], vertex + along(d)) - load(vertices[c], vertex);
  }
  /// As the normal component of the velocity sees it.
  template <int normal>
  HWY_INLINE Lanes area(const Index& cell) const {
    return rise<1 - normal, 1 - normal>(cell);
  }
  HWY_INLINE void prefetch(const Index& cell) const {
    for (const ConstView& values : {vertices[0], vertices[1], inverse})
      hwy::Prefetch(values.at(cell));
  }

 private:
  ConstView vertices[2];
  ConstView inverse;
};

/// Fills a row of the mirror density π = m / κ, with a margin of `reach` cells.
template <class Cells>
HWY_INLINE void mirror_density_row(const Cells& cells, const ConstView& masses, const Index& row,
                                   int width, int reach, double* HWY_RESTRICT density) {
  const int first = -((reach + lanes - 1) / lanes * lanes);
  for (int i = first; i < width + reach; i += lanes) {
    const Index cell = row + along(0, i);
    store(density + i, load(masses, cell) * cells.inverse_capacity(cell));
  }
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
