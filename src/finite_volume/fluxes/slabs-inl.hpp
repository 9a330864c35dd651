// What the transport's loops on the CPU share.
#if defined(MIRRORFLOW_SLABS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_SLABS_INL
#undef MIRRORFLOW_SLABS_INL
#else
#define MIRRORFLOW_SLABS_INL
#endif

#include "finite_volume/fluxes/cells-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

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

/// Clears the entries of a row of faces across the first direction that are walls.
HWY_INLINE void close_walls(const Walls& walls, int width, double* faces) {
  for (const int i : {0, width, width + 1}) {
    if (walls.at(0, i)) faces[i] = 0;
  }
}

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
