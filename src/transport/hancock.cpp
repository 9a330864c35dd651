// A whole step of order 2 in one stage, by van Leer's MUSCL–Hancock method. Each cell advances its
// own linear π by half a step, and sends those values out through the faces where the flow leaves.
#include <algorithm>
#include <type_traits>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "transport/hancock.cpp"
#include <hwy/foreach_target.h>

#include "transport/linear-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// A value for each face of a cell.
struct Faces {
  Lanes west, east, south, north;

  HWY_INLINE Lanes sum() const { return (west + east) + (south + north); }
};

/// π at the lower and upper face along a line of three cells.
template <class Slope>
HWY_INLINE void reconstruct(Lanes before, Lanes cell, Lanes after, Lanes& lower, Lanes& upper) {
  const Lanes rise = Slope::offset(cell - before, after - cell);
  lower = cell - rise;
  upper = cell + rise;
}

/// Twice the mass that leaves by each face in unit time. `leaving` is the outward part of
/// `volume_flux`.
template <class Slope>
HWY_INLINE Faces outflows(const Faces& density, const Faces& volume_flux, const Faces& leaving,
                          Lanes inverse_capacity, Lanes mass, Lanes half_step) {
  const Lanes net = hn::MulSub(volume_flux.east, density.east, volume_flux.west * density.west) +
                    hn::MulSub(volume_flux.north, density.north, volume_flux.south * density.south);
  const Lanes loss = net * (inverse_capacity * half_step * all(0.5));
  constexpr bool limited = !std::is_same_v<Slope, Unlimited>;
  const auto flux = [&](Lanes out, Lanes start) {
    return out * (limited ? positive_part(start - loss) : start - loss);
  };
  const Faces out{flux(leaving.west, density.west), flux(leaving.east, density.east),
                  flux(leaving.south, density.south), flux(leaving.north, density.north)};
  // In one dimension the limiter alone keeps a cell from sending more than it has. In two it
  // nearly does, and the rare cell that would has its fluxes scaled down.
  const Lanes sent = half_step * out.sum();
  const Lanes most = all(1 - 1e-12) * mass;
  if (!limited || HWY_LIKELY(hn::AllFalse(Tag(), sent > most))) return out;
  const Lanes share = hn::IfThenElse(sent > most, most / sent, all(1));
  return {share * out.west, share * out.east, share * out.south, share * out.north};
}

template <class Slope, bool curved>
HWY_NOINLINE double advance_tile(const TileWork& work) {
  const MirrorCells<curved> cells(work);
  const TileVelocity v = work.velocity;
  const auto [width, height] = work.tile.count;
  const ConstRows masses = in_tile(work.tile, work.stage.masses);
  const Rows<double> result = in_tile(work.tile, work.stage.result.out);
  const Lanes half_step = all(work.stage.step / 2);

  const Rows<double> scratch = work.scratch;
  const auto density = [&](int j) { return scratch[(j + 3) % 3]; };
  const auto level_volume_flux = [&](int j) { return scratch[3 + (j & 1)]; };
  double* HWY_RESTRICT side_volume_flux = scratch[5];
  double* HWY_RESTRICT westward = scratch[6];
  double* HWY_RESTRICT eastward = scratch[7];
  double* HWY_RESTRICT northward = scratch[8];
  double* HWY_RESTRICT inflow = scratch[9];  // of the last row, but for what comes from above

  for (int j = -2; j < 0; ++j) mirror_density_row(cells, masses[j], j, width, 2, density(j));
  for (int i = -lanes; i <= width; i += lanes)
    store(level_volume_flux(-1) + i, twice_volume_flux<1>(cells, v, i, -1));

  // The cells around the tile send mass into it, so they take part.
  Lanes rate = all(0);
  for (int j = -1; j <= height; ++j) {
    const double* below = density(j - 1);
    const double* row = density(j);
    double* above = density(j + 1);
    const double* floor = level_volume_flux(j);
    double* ceiling = level_volume_flux(j + 1);
    const bool wall = is_wall(work, 1, j + 1);
    for (int i = -std::max(lanes, 2); i < width + 2; i += lanes) {
      store(above + i, load(masses[j + 1] + i) * cells.inverse_capacity(i, j + 1));
      store(side_volume_flux + i, twice_volume_flux<0>(cells, v, i, j));
      store(ceiling + i, wall ? all(0) : twice_volume_flux<1>(cells, v, i, j + 1));
    }
    close_walls(work, side_volume_flux);

    for (int i = -lanes; i <= width; i += lanes) {
      // A tile's rows are too short for the processor to see them coming.
      hwy::Prefetch(masses[j + 3] + i);
      hwy::Prefetch(result[j + 1] + i);
      if constexpr (curved) {
        hwy::Prefetch(cells.vertex[0][j + 3] + i);
        hwy::Prefetch(cells.vertex[1][j + 3] + i);
        hwy::Prefetch(cells.inverse[j + 3] + i);
      }
      Faces face;
      const Lanes cell = load(row + i);
      reconstruct<Slope>(load(row + i - 1), cell, load(row + i + 1), face.west, face.east);
      reconstruct<Slope>(load(below + i), cell, load(above + i), face.south, face.north);
      const Faces volume_flux{load(side_volume_flux + i), load(side_volume_flux + i + 1),
                              load(floor + i), load(ceiling + i)};
      const Lanes east = positive_part(volume_flux.east);
      const Lanes north = positive_part(volume_flux.north);
      const Faces leaving{positive_part(hn::Neg(volume_flux.west)), east,
                          positive_part(hn::Neg(volume_flux.south)), north};
      const Lanes inverse_capacity = cells.inverse_capacity(i, j);
      const Faces out = outflows<Slope>(face, volume_flux, leaving, inverse_capacity,
                                        load(masses[j] + i), half_step);
      store(westward + i, out.west);
      store(eastward + i, out.east);
      if (i < 0 || i >= width) continue;
      if (j > 0) {
        const Lanes mass =
            hn::MulAdd(half_step, load(inflow + i) + out.south, load(masses[j - 1] + i));
        store(result[j - 1] + i, within(width - i, mass));
      }
      store(inflow + i, load(northward + i) - out.sum());
      store(northward + i, out.north);
      if (j >= 0 && j < height)
        rate = hn::Max(rate, within(width - i, leaving.sum() * inverse_capacity));
    }
    for (int i = 0; i < width; i += lanes)
      store(inflow + i, load(inflow + i) + (load(eastward + i - 1) + load(westward + i + 1)));
  }
  return largest(rate) / 2;
}

double hancock(const TileWork& work, Limiter limiter) {
  return with_slope(limiter, [&](auto slope) {
    return work.geometry.shape == Shape::curved_in_omega
               ? advance_tile<decltype(slope), true>(work)
               : advance_tile<decltype(slope), false>(work);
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
