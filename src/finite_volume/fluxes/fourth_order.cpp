// A Runge–Kutta stage of order 4.
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "finite_volume/fluxes/fourth_order.cpp"
#include <hwy/foreach_target.h>

#include "finite_volume/fluxes/fourth_order-inl.hpp"
#include "finite_volume/fluxes/slabs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// One row of faces, stored.
struct FaceRow {
  double* flux;
  double* forward;
  double* backward;

  HWY_INLINE void put(int i, const Face& face) const {
    store(flux + i, face.flux);
    store(forward + i, face.forward);
    store(backward + i, face.backward);
  }
};

template <int D, bool curved>
HWY_NOINLINE Outflow advance_tile(const TileWork& given) {
  using Tile = Slabs<D>;
  const TileWork work = given;
  const Tile tile(work.tile);
  const MirrorCells<D, curved> cells(work);
  const Walls walls(work);
  const int width = tile.width;
  const ConstView masses = work.stage.masses.from(work.tile.first);
  const ConstView out = work.stage.result.out.from(work.tile.first);
  const ConstView base =
      work.stage.result.keep != 0 ? work.stage.result.base.from(work.tile.first) : masses;
  const Real step = all(work.stage.step);

  constexpr int ghosts = ArrayLayout::ghosts;
  const auto lower_faces = [&](int d, int row) MIRRORFLOW_INLINED {
    const int kept = d == D - 1 ? row : 0;
    return FaceRow{Tile::scratch(work, 3 * d, kept), Tile::scratch(work, 3 * d + 1, kept),
                   Tile::scratch(work, 3 * d + 2, kept)};
  };
  const ArrayLayout layout{tile_size(D)};
  double* storage = Tile::scratch(work, 9) - ArrayLayout::margin;
  const View<double> density = layout.view(storage);
  const View<double> mean =
      work.geometry.even_capacity ? density : layout.view(storage + layout.size());
  const Block own{{}, work.tile.count};
  for (int slab = -Tile::ghost_slabs(ghosts); slab < tile.count + Tile::ghost_slabs(ghosts);
       ++slab) {
    for (int row = -Tile::ghost_rows(ghosts); row < tile.rows + Tile::ghost_rows(ghosts); ++row) {
      const Index first = Tile::cell(0, row, slab);
      mirror_density_row(cells, masses, first, width, ghosts, density.at(first));
    }
  }
  if (!work.geometry.even_capacity) {
    for_each_real(own.grown(D, 3, 3), [=](const Index& cell, int /*left*/) {
      store(mean.at(cell), unweighted_mean(cells, density, cell));
    });
  }

  const auto face_below = [&](auto d, const Index& cell, bool wall) MIRRORFLOW_INLINED {
    return wall ? Face{all(0), all(0), all(0)} : face<d>(cells, work.velocity, density, mean, cell);
  };
  const auto put_first_faces = [&](auto d, int row, int slab) MIRRORFLOW_INLINED {
    for (int i = 0; i < width; i += lanes)
      lower_faces(d, row).put(i, face_below(d, Tile::cell(i, row, slab), walls.at(d, 0)));
  };
  if constexpr (D > 1) {
    for (int row = 0; row < tile.rows; ++row) put_first_faces(Constant<D - 1>(), row, 0);
  }
  Real rate = all(0);
  Real mean_rate = all(0);
  Real deficit = all(0);
  for (int slab = 0; slab < tile.count; ++slab) {
    if constexpr (D == 3) put_first_faces(Constant<1>(), 0, slab);
    for (int row = 0; row < tile.rows; ++row) {
      const FaceRow side = lower_faces(0, 0);
      for (int i = 0; i <= width; i += lanes) {
        const Index cell = Tile::cell(i, row, slab);
        prefetch(masses.at(cell + along(D - 1, tile.count + ghosts)));  // for the next tile
        prefetch(out.at(cell));
        prefetch(base.at(cell));
        side.put(i, face_below(Constant<0>(), cell, false));
      }
      for (double* faces : {side.flux, side.forward, side.backward})
        close_walls(walls, width, faces);

      const Index first = Tile::cell(0, row, slab);
      const std::array closed{false, walls.at(1, first[1] + 1), walls.at(2, first[2] + 1)};
      for (int i = 0; i < width; i += lanes) {
        const Index cell = Tile::cell(i, row, slab);
        Real net = load(side.flux + i + 1) - load(side.flux + i);
        Real outflow = load(side.forward + i + 1) + load(side.backward + i);
        unrolled<D - 1>([&](auto k) MIRRORFLOW_INLINED {
          constexpr int d = k + 1;
          const FaceRow lower = lower_faces(d, row);
          const Face upper = face_below(Constant<d>(), cell + along(d), closed[d]);
          net = net + (upper.flux - load(lower.flux + i));
          outflow = outflow + (upper.forward + load(lower.backward + i));
          lower.put(i, upper);
        });
        const Real euler = hn::NegMulAdd(step, net, load(masses, cell));
        deficit = deficit + put_results(work.stage, work.tile.first + cell, width - i, euler);
        outflow = within(width - i, outflow * cells.inverse_capacity(cell));
        rate = hn::Max(rate, outflow);
        mean_rate = hn::MulAdd(outflow, within(width - i, load(masses, cell)), mean_rate);
      }
    }
  }
  return {excess * largest(rate), excess * total(mean_rate), total(deficit)};
}

Outflow fourth_order(const TileWork& work) {
  return with_mesh(work.geometry, [&](auto dimension, auto curved) {
    return advance_tile<dimension, curved>(work);
  });
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(fourth_order);

Outflow advance_fourth_order(const TileWork& work) {
  return HWY_DYNAMIC_DISPATCH(fourth_order)(work);
}

}  // namespace mirrorflow
#endif
