// The cells and their walls, as the transport's formulas see them on any target.
#if defined(MIRRORFLOW_CELLS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_CELLS_INL
#undef MIRRORFLOW_CELLS_INL
#else
#define MIRRORFLOW_CELLS_INL
#endif

#include <climits>

#include "finite_volume/fluxes/kernels.hpp"
#include "mesh/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

/// The argument nearest to zero if all have the same sign, and otherwise zero.
HWY_INLINE Real minmod(Real a, Real b) {
  return hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), all(0)));
}
HWY_INLINE Real minmod(Real a, Real b, Real c) {
  return hn::Max(hn::Min(hn::Min(a, b), c), hn::Min(hn::Max(hn::Max(a, b), c), all(0)));
}

/// The sum of the values at `at`, and one further along any of the directions in the bit set.
template <int directions>
HWY_INLINE Real corner_sum(const ConstView& values, const Index& at) {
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

/// Calls kernel(Constant<D>(), whether the cells are curved in ω) for the mesh at hand.
template <class Kernel>
auto with_mesh(const Geometry& geometry, const Kernel& kernel) {
  if (geometry.dimension == 1) return kernel(Constant<1>(), std::false_type());
  if (geometry.dimension == 3) return kernel(Constant<3>(), std::false_type());
  return geometry.shape == Shape::curved_in_omega ? kernel(Constant<2>(), std::true_type())
                                                  : kernel(Constant<2>(), std::false_type());
}

HWY_INLINE Real blended(const Blend& blend, const Index& cell, Real euler) {
  if (blend.keep == 0) return euler;
  return hn::MulAdd(all(blend.keep), load(blend.base, cell), all(1 - blend.keep) * euler);
}

/// The walls, as the tile indexes them.
struct Walls {
  explicit Walls(const TileWork& work) {
    for (int d = 0; d < most_mesh_dimensions; ++d) {
      lower[d] = work.geometry.wall[d][0] ? -work.tile.first[d] : INT_MIN;
      upper[d] = work.geometry.wall[d][1] ? work.geometry.cells[d] - work.tile.first[d] : INT_MAX;
    }
  }
  /// Whether the lower faces along direction d of the cells with the index k are one.
  HWY_INLINE bool at(int d, int k) const { return k == lower[d] || k == upper[d]; }

  Index lower{};
  Index upper{};
};

/// One of the `Sides`' lines for each direction, as the tile indexes them.
template <int D>
class TileLines {
 public:
  TileLines() = default;
  TileLines(const AllSides& sides, Line Sides::*line, const Block& tile) {
    for (int d = 0; d < D; ++d) lines_[d] = (sides[d].*line).at(tile.first[d]);
  }
  template <int d>
  HWY_INLINE Real at(const Index& cell) const {
    return d == 0 ? load(lines_[0] + cell[0]) : all(lines_[d][cell[d]]);
  }
  /// Over the directions in the bit set.
  template <int directions = all_directions<D>>
  HWY_INLINE Real product(const Index& cell) const {
    double across = 1;
    if constexpr ((directions & 2) != 0) across = lines_[1][cell[1]];
    if constexpr ((directions & 4) != 0) across *= lines_[2][cell[2]];
    if (directions == 1) return at<0>(cell);
    return (directions & 1) != 0 ? at<0>(cell) * all(across) : all(across);
  }

 private:
  const double* lines_[D]{};
};

/// The tile's cells in ω: rectangles, or in two dimensions curved with stored vertices.
template <int D, bool curved>
class MirrorCells {
 public:
  explicit MirrorCells(const TileWork& work)
      : length(work.geometry.omega, &Sides::length, work.tile),
        inverse(work.geometry.omega, &Sides::inverse, work.tile),
        growth(work.geometry.omega, &Sides::growth, work.tile) {}
  HWY_INLINE Real inverse_capacity(const Index& cell) const { return inverse.product(cell); }
  /// The relative change of capacity from cell to cell along direction d.
  template <int d>
  HWY_INLINE Real capacity_growth(const Index& cell) const {
    return growth.template at<d>(cell);
  }
  /// The change in component c of ω from a vertex to the next along direction d.
  template <int c, int d>
  HWY_INLINE Real rise(const Index& vertex) const {
    static_assert(c == d);
    return length.template at<d>(vertex);
  }
  /// Of the cell's faces across the normal.
  template <int normal>
  HWY_INLINE Real area(const Index& cell) const {
    return length.template product<face_directions<D, normal>>(cell);
  }
  HWY_INLINE void prefetch_at(const Index& /*cell*/) const {}

 private:
  TileLines<D> length;
  TileLines<D> inverse;
  TileLines<D> growth;
};

template <>
class MirrorCells<2, true> {
 public:
  explicit MirrorCells(const TileWork& work)
      : vertices{work.geometry.curved_vertex[0].view().from(work.tile.first),
                 work.geometry.curved_vertex[1].view().from(work.tile.first)},
        inverse(work.geometry.inverse_curved_volume.view().from(work.tile.first)) {}
  HWY_INLINE Real inverse_capacity(const Index& cell) const { return load(inverse, cell); }
  template <int d>
  HWY_INLINE Real capacity_growth(const Index& cell) const {
    const Real before = inverse_capacity(cell - along(d));
    const Real after = inverse_capacity(cell + along(d));
    return (before - after) / (before + after);
  }
  template <int c, int d>
  HWY_INLINE Real rise(const Index& vertex) const {
    return load(vertices[c], vertex + along(d)) - load(vertices[c], vertex);
  }
  /// As the normal component of the velocity sees it.
  template <int normal>
  HWY_INLINE Real area(const Index& cell) const {
    return rise<1 - normal, 1 - normal>(cell);
  }
  HWY_INLINE void prefetch_at(const Index& cell) const {
    for (const ConstView& values : vertices) prefetch(values.at(cell));
    prefetch(inverse.at(cell));
  }

 private:
  ConstView vertices[2];
  ConstView inverse;
};

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
