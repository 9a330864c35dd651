// A Runge–Kutta stage of order 1 or 2: π is reconstructed from the upwind side of each face.
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "transport/muscl.cpp"
#include <hwy/foreach_target.h>

#include "transport/linear-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// π at the face between cells b and c, of four in a line.
template <class Slope>
HWY_INLINE Lanes upwind(Lanes volume_flux, Lanes a, Lanes b, Lanes c, Lanes d) {
  const auto forward = volume_flux > all(0);
  const Lanes near = hn::IfThenElse(forward, b, c);
  const Lanes behind = near - hn::IfThenElse(forward, a, d);
  const Lanes ahead = hn::IfThenElse(forward, c, b) - near;
  return near + Slope::offset(behind, ahead);
}

template <class Slope, bool curved, bool blended>
HWY_NOINLINE double advance_tile(const TileWork& work) {
  const MirrorCells<curved> cells(work);
  const TileVelocity v = work.velocity;
  const int width = work.tile.count[0];
  const ConstRows masses = in_tile(work.tile, work.stage.masses);
  const ConstRows base = in_tile(work.tile, work.stage.result.base);
  const Rows<double> out = in_tile(work.tile, work.stage.result.out);
  const Lanes half_step = all(work.stage.step / 2);
  const Lanes keep = all(work.stage.result.keep);
  const Lanes take = all(1 - work.stage.result.keep);

  // Four rows of π go round a ring. Each face's flux is computed once.
  const auto density = [&](int j) { return work.scratch[j & 3]; };
  double* HWY_RESTRICT side_flux = work.scratch[4];
  double* HWY_RESTRICT side_volume_flux = work.scratch[5];
  double* HWY_RESTRICT lower_flux = work.scratch[6];
  double* HWY_RESTRICT lower_volume_flux = work.scratch[7];
  const auto level_face = [&](int i, int j, bool wall, Lanes& volume_flux) {
    volume_flux = wall ? all(0) : twice_volume_flux<1>(cells, v, i, j);
    return volume_flux * upwind<Slope>(volume_flux, load(density(j - 2) + i),
                                       load(density(j - 1) + i), load(density(j) + i),
                                       load(density(j + 1) + i));
  };

  for (int j = -2; j < 2; ++j) mirror_density_row(cells, masses[j], j, width, 2, density(j));
  const bool floor = is_wall(work, 1, 0);
  for (int i = 0; i < width; i += lanes) {
    Lanes volume_flux;
    store(lower_flux + i, level_face(i, 0, floor, volume_flux));
    store(lower_volume_flux + i, volume_flux);
  }

  Lanes rate = all(0);
  for (int j = 0; j < work.tile.count[1]; ++j) {
    mirror_density_row(cells, masses[j + 2], j + 2, width, 2, density(j + 2));
    const double* row = density(j);
    for (int i = 0; i <= width; i += lanes) {
      // A tile's rows are too short for the processor to see them coming.
      hwy::Prefetch(masses[j + 4] + i);
      const Lanes volume_flux = twice_volume_flux<0>(cells, v, i, j);
      store(side_volume_flux + i, volume_flux);
      store(side_flux + i,
            volume_flux * upwind<Slope>(volume_flux, load(row + i - 2), load(row + i - 1),
                                        load(row + i), load(row + i + 1)));
    }
    close_walls(work, side_volume_flux);
    close_walls(work, side_flux);

    const bool ceiling = is_wall(work, 1, j + 1);
    for (int i = 0; i < width; i += lanes) {
      hwy::Prefetch(out[j + 1] + i);
      if constexpr (blended) hwy::Prefetch(base[j + 1] + i);
      if constexpr (curved) {
        hwy::Prefetch(cells.vertex[0][j + 3] + i);
        hwy::Prefetch(cells.vertex[1][j + 3] + i);
        hwy::Prefetch(cells.inverse[j + 4] + i);
      }
      Lanes volume_flux;
      const Lanes flux = level_face(i, j + 1, ceiling, volume_flux);
      const Lanes net =
          (load(side_flux + i + 1) - load(side_flux + i)) + (flux - load(lower_flux + i));
      const Lanes outflow =
          (positive_part(load(side_volume_flux + i + 1)) + positive_part(volume_flux)) -
          (hn::Min(load(side_volume_flux + i), all(0)) +
           hn::Min(load(lower_volume_flux + i), all(0)));
      store(lower_flux + i, flux);
      store(lower_volume_flux + i, volume_flux);
      Lanes mass = hn::NegMulAdd(half_step, net, load(masses[j] + i));
      if constexpr (blended) mass = hn::MulAdd(keep, load(base[j] + i), take * mass);
      store(out[j] + i, within(width - i, mass));
      rate = hn::Max(rate, within(width - i, outflow * cells.inverse_capacity(i, j)));
    }
  }
  return Slope::excess * largest(rate) / 2;
}

template <class Slope>
double advance_with(const TileWork& work) {
  const bool blended = work.stage.result.keep != 0;
  if (work.geometry.shape == Shape::curved_in_omega) {
    return blended ? advance_tile<Slope, true, true>(work) : advance_tile<Slope, true, false>(work);
  }
  return blended ? advance_tile<Slope, false, true>(work) : advance_tile<Slope, false, false>(work);
}

double first_order(const TileWork& work) { return advance_with<Flat>(work); }

double second_order(const TileWork& work, Limiter limiter) {
  return with_slope(limiter, [&](auto slope) { return advance_with<decltype(slope)>(work); });
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(first_order);
HWY_EXPORT(second_order);

double advance_first_order(const TileWork& work) { return HWY_DYNAMIC_DISPATCH(first_order)(work); }

double advance_second_order(const TileWork& work, Limiter limiter) {
  return HWY_DYNAMIC_DISPATCH(second_order)(work, limiter);
}

}  // namespace mirrorflow
#endif
