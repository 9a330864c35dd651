// A Runge–Kutta stage of order 1 or 2: π is reconstructed from the upwind side of each face.
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "finite_volume/fluxes/muscl.cpp"
#include <hwy/foreach_target.h>

#include "finite_volume/fluxes/linear-inl.hpp"
#include "finite_volume/fluxes/slabs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// A row of faces, stored. Both are times `face_corners`.
struct FaceRow {
  double* flux;
  double* volume_flux;
};

/// Each face's flux is computed once, and kept for the cell beyond it.
template <class Slope, int D, bool curved>
HWY_NOINLINE double advance_tile(const TileWork& given) {
  using Tile = Slabs<D>;
  const TileWork work = given;
  const Tile tile(work.tile);
  const MirrorCells<D, curved> cells(work);
  const Walls walls(work);
  const int width = tile.width;
  const ConstView masses = work.stage.masses.from(work.tile.first);
  const Blend& result = work.stage.result;
  const ConstView base = result.keep != 0 ? result.base.from(work.tile.first) : masses;
  const View<double> out = work.stage.result.out.from(work.tile.first);
  const Real step = all(work.stage.step / face_corners<D>);

  // Four slabs of π go round a ring.
  const auto density = [&](const Index& cell) MIRRORFLOW_INLINED {
    return Tile::scratch(work, D > 1 ? cell[D - 1] & 3 : 0, D == 3 ? cell[1] : 0) + cell[0];
  };
  const auto fill_density = [&](int slab) MIRRORFLOW_INLINED {
    for (int row = -Tile::ghost_rows(2); row < tile.rows + Tile::ghost_rows(2); ++row) {
      const Index first = Tile::cell(0, row, slab);
      mirror_density_row(cells, masses, first, width, 2, density(first));
    }
  };
  const auto lower_faces = [&](int d, int row) MIRRORFLOW_INLINED {
    const int kept = d == D - 1 ? row : 0;
    return FaceRow{Tile::scratch(work, 4 + 2 * d, kept), Tile::scratch(work, 5 + 2 * d, kept)};
  };
  const auto put_face = [&](auto d, const Index& cell, bool wall,
                            const FaceRow& faces) MIRRORFLOW_INLINED {
    const Real volume_flux = wall ? all(0) : summed_volume_flux<d>(cells, work.velocity, cell);
    const auto at = [&](int k) MIRRORFLOW_INLINED { return load(density(cell + along(d, k))); };
    const Real flux = volume_flux * upwind(Slope(), volume_flux, at(-2), at(-1), at(0), at(1));
    store(faces.flux + cell[0], flux);
    store(faces.volume_flux + cell[0], volume_flux);
  };
  const auto put_first_faces = [&](auto d, int row, int slab) MIRRORFLOW_INLINED {
    for (int i = 0; i < width; i += lanes)
      put_face(d, Tile::cell(i, row, slab), walls.at(d, 0), lower_faces(d, row));
  };

  if constexpr (D > 1) {
    for (int slab = -2; slab < 2; ++slab) fill_density(slab);
    for (int row = 0; row < tile.rows; ++row) put_first_faces(Constant<D - 1>(), row, 0);
  }
  Real rate = all(0);
  for (int slab = 0; slab < tile.count; ++slab) {
    fill_density(slab + Tile::ghost_slabs(2));
    if constexpr (D == 3) put_first_faces(Constant<1>(), 0, slab);
    for (int row = 0; row < tile.rows; ++row) {
      const FaceRow side = lower_faces(0, 0);
      for (int i = 0; i <= width; i += lanes) {
        // A tile's rows are too short for the processor to see them coming.
        prefetch(masses.at(Tile::cell(i, row, slab + (D == 2 ? 4 : 3))));
        put_face(Constant<0>(), Tile::cell(i, row, slab), false, side);
      }
      close_walls(walls, width, side.volume_flux);
      close_walls(walls, width, side.flux);

      const Index first = Tile::cell(0, row, slab);
      const std::array closed{false, walls.at(1, first[1] + 1), walls.at(2, first[2] + 1)};
      for (int i = 0; i < width; i += lanes) {
        const Index cell = Tile::cell(i, row, slab);
        prefetch(out.at(cell + along(D - 1)));
        prefetch(base.at(cell + along(D - 1)));
        cells.prefetch_at(cell + along(D - 1, 4));
        Real net = load(side.flux + i + 1) - load(side.flux + i);
        Real forward = positive_part(load(side.volume_flux + i + 1));
        Real backward = hn::Min(load(side.volume_flux + i), all(0));
        unrolled<D - 1>([&](auto k) MIRRORFLOW_INLINED {
          constexpr int d = k + 1;
          const FaceRow faces = lower_faces(d, row);
          const Real lower_flux = load(faces.flux + i);
          backward = backward + hn::Min(load(faces.volume_flux + i), all(0));
          put_face(Constant<d>(), cell + along(d), closed[d], faces);
          net = net + (load(faces.flux + i) - lower_flux);
          forward = forward + positive_part(load(faces.volume_flux + i));
        });
        const Real euler = hn::NegMulAdd(step, net, load(masses, cell));
        store(out.at(cell), within(width - i, blended(result, work.tile.first + cell, euler)));
        rate =
            hn::Max(rate, within(width - i, (forward - backward) * cells.inverse_capacity(cell)));
      }
    }
  }
  return Slope::excess * largest(rate) / face_corners<D>;
}

double muscl(const TileWork& work, std::optional<Limiter> limiter) {
  const auto advance = [&](auto slope) {
    return with_mesh(work.geometry, [&](auto dimension, auto curved) {
      return advance_tile<decltype(slope), dimension, curved>(work);
    });
  };
  return limiter ? with_slope(*limiter, advance) : advance(Flat());
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(muscl);

double advance_muscl(const TileWork& work, std::optional<Limiter> limiter) {
  return HWY_DYNAMIC_DISPATCH(muscl)(work, limiter);
}

}  // namespace mirrorflow
#endif
