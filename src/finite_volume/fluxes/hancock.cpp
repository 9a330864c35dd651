// A whole step of order 2 in one stage, by van Leer's MUSCL–Hancock method.
#include <algorithm>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "finite_volume/fluxes/hancock.cpp"
#include <hwy/foreach_target.h>

#include "finite_volume/fluxes/linear-inl.hpp"
#include "finite_volume/fluxes/slabs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// Goes over a tile row by row. The cells around it send mass into it, so they take part.
template <class Slope, int D, bool curved>
class Pass {
 public:
  HWY_INLINE explicit Pass(const TileWork& work)
      : work_(work),
        tile_(work.tile),
        cells_(work),
        walls_(work),
        v_(work.velocity),
        masses_(work.stage.masses.from(work.tile.first)),
        result_(work.stage.result.out.from(work.tile.first)),
        step_(all(work.stage.step / face_corners<D>)),
        rate_(all(0)) {}

  HWY_INLINE double operator()() {
    constexpr int around = Tile::ghost_rows(1);
    constexpr int beyond = Tile::ghost_slabs(1);
    for (int row = -2 * around; row < tile_.rows + 2 * around; ++row) {
      for (int slab = -2 * beyond; slab <= -beyond; ++slab) fill_density(row, slab);
    }
    if constexpr (D > 1) {
      for (int row = -around; row < tile_.rows + around; ++row)
        fill_volume_flux<D - 1>(row, -1, slab_flux(row, -1));
    }
    for (int slab = -beyond; slab < tile_.count + beyond; ++slab) {
      if constexpr (D == 3) {
        for (const int row : {-2, tile_.rows + 1}) fill_density(row, slab + 1);
        fill_volume_flux<1>(-1, slab, row_flux(-1));
      }
      for (int row = -around; row < tile_.rows + around; ++row) {
        look_ahead(row, slab);
        send(row, slab);
      }
    }
    return largest(rate_) / face_corners<D>;
  }

 private:
  using Tile = Slabs<D>;

  HWY_INLINE double* density(int row, int slab) const {
    return Tile::scratch(work_, (slab + 3) % 3, row);
  }
  // The volume fluxes through a row's lower faces: across the slabs, across the rows of one, and
  // along the row.
  HWY_INLINE double* slab_flux(int row, int slab) const {
    return Tile::scratch(work_, 3 + (slab & 1), row);
  }
  HWY_INLINE double* row_flux(int row) const { return Tile::scratch(work_, 5 + (row & 1)); }
  HWY_INLINE double* side_flux() const { return Tile::scratch(work_, 7); }

  HWY_INLINE void fill_density(int row, int slab) const {
    mirror_density_row(cells_, masses_, Tile::cell(0, row, slab), tile_.width, 2,
                       density(row, slab));
  }
  template <int normal>
  HWY_INLINE void fill_volume_flux(int row, int slab, double* HWY_RESTRICT flux) const {
    for (int i = -lanes; i <= tile_.width; i += lanes)
      store(flux + i, summed_volume_flux<normal>(cells_, v_, Tile::cell(i, row, slab)));
  }

  /// Computes what a row needs and no earlier one did.
  HWY_INLINE void look_ahead(int row, int slab) const {
    double* HWY_RESTRICT above = density(row, slab + 1);
    double* HWY_RESTRICT ceiling = slab_flux(row, slab + 1);
    double* HWY_RESTRICT back = row_flux(row + 1);
    double* HWY_RESTRICT side = side_flux();
    const bool closed_above = walls_.at(D - 1, slab + 1);
    const bool closed_behind = walls_.at(1, row + 1);
    for (int i = -std::max(lanes, 2); i < tile_.width + 2; i += lanes) {
      const Index cell = Tile::cell(i, row, slab);
      store(side + i, summed_volume_flux<0>(cells_, v_, cell));
      if constexpr (D > 1) {
        const Index next = cell + along(D - 1);
        store(above + i, load(masses_, next) * cells_.inverse_capacity(next));
        store(ceiling + i, closed_above ? all(0) : summed_volume_flux<D - 1>(cells_, v_, next));
      }
      if constexpr (D == 3)
        store(back + i,
              closed_behind ? all(0) : summed_volume_flux<1>(cells_, v_, cell + along(1)));
    }
    close_walls(walls_, tile_.width, side);
  }

  /// Sends a row's mass out. That completes the row of the slab before.
  HWY_INLINE void send(int row, int slab) {
    // Along each direction: π before and after the row, and the volume fluxes on both sides.
    const double* centre = density(row, slab);
    std::array<std::array<const double*, 4>, most_mesh_dimensions> lines{};
    lines[1] = {density(row - 1, slab), density(row + 1, slab), row_flux(row), row_flux(row + 1)};
    lines[D - 1] = {density(row, slab - 1), density(row, slab + 1), slab_flux(row, slab),
                    slab_flux(row, slab + 1)};
    lines[0] = {centre - 1, centre + 1, side_flux(), side_flux() + 1};
    double* HWY_RESTRICT westward = Tile::scratch(work_, 8);
    double* HWY_RESTRICT eastward = Tile::scratch(work_, 9);
    double* HWY_RESTRICT to_next_row = Tile::scratch(work_, 10);
    double* HWY_RESTRICT to_next_slab = Tile::scratch(work_, 11, row);
    double* HWY_RESTRICT inflow = Tile::scratch(work_, 12, row);  // but for that from the next slab
    const int width = tile_.width;
    const bool own_row = row >= 0 && row < tile_.rows;
    const bool completes = own_row && slab > 0;
    const bool own = own_row && slab >= 0 && slab < tile_.count;

    for (int i = -lanes; i <= width; i += lanes) {
      const Index cell = Tile::cell(i, row, slab);
      if constexpr (D > 1) {
        // A tile's rows are too short for the processor to see them coming.
        prefetch(masses_.at(cell + along(D - 1, D == 2 ? 3 : 2)));
        prefetch(result_.at(cell + along(D - 1, D == 2 ? 1 : 0)));
        cells_.prefetch_at(cell + along(D - 1, 3));
      }
      Faces<D> beside;
      Faces<D> volume_flux;
      unrolled<D>([&](auto d) MIRRORFLOW_INLINED {
        beside.lower[d] = load(lines[d][0] + i);
        beside.upper[d] = load(lines[d][1] + i);
        volume_flux.lower[d] = load(lines[d][2] + i);
        volume_flux.upper[d] = load(lines[d][3] + i);
      });
      const auto [out, rate] = sending(Slope(), load(centre + i), beside, volume_flux,
                                       cells_.inverse_capacity(cell), load(masses_, cell), step_);
      store(westward + i, out.lower[0]);
      store(eastward + i, out.upper[0]);
      if (i < 0 || i >= width) continue;
      Real gained = all(0);
      if constexpr (D > 1) {
        if (completes) complete(cell - along(D - 1), load(inflow + i) + out.lower[D - 1]);
        gained = load(to_next_slab + i);
        store(to_next_slab + i, out.upper[D - 1]);
      }
      if constexpr (D == 3) {
        double* of_last_row = inflow - scratch_stride(D) + i;
        store(of_last_row, load(of_last_row) + out.lower[1]);
        gained = gained + load(to_next_row + i);
        store(to_next_row + i, out.upper[1]);
      }
      store(inflow + i, gained - out.sum());
      if (own) rate_ = hn::Max(rate_, within(width - i, rate));
    }
    for (int i = 0; i < width; i += lanes) {
      store(inflow + i, load(inflow + i) + (load(eastward + i - 1) + load(westward + i + 1)));
      if constexpr (D == 1) complete(along(0, i), load(inflow + i));
    }
  }

  HWY_INLINE void complete(const Index& cell, Real inflow) const {
    store(result_.at(cell),
          within(tile_.width - cell[0], hn::MulAdd(step_, inflow, load(masses_, cell))));
  }

  const TileWork work_;
  const Tile tile_;
  const MirrorCells<D, curved> cells_;
  const Walls walls_;
  const TileVelocity v_;
  const ConstView masses_;
  const View<double> result_;
  const Real step_;
  Real rate_;
};

template <class Slope, int D, bool curved>
HWY_NOINLINE double advance_tile(const TileWork& work) {
  return Pass<Slope, D, curved>(work)();
}

double hancock(const TileWork& work, Limiter limiter) {
  return with_slope(limiter, [&](auto slope) {
    return with_mesh(work.geometry, [&](auto dimension, auto curved) {
      return advance_tile<decltype(slope), dimension, curved>(work);
    });
  });
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(hancock);

double advance_hancock(const TileWork& work, Limiter limiter) {
  return HWY_DYNAMIC_DISPATCH(hancock)(work, limiter);
}

}  // namespace mirrorflow
#endif
