// Order 4. Averages are over the cell or face in index space, where the mean of a product is
// ⟨fg⟩ = ⟨f⟩⟨g⟩ + δf δg / 12, δ being the change over one cell.
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "transport/fourth_order.cpp"
#include <hwy/foreach_target.h>

#include "transport/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

/// A face carries at most this many times its upwind cell's density, which bounds the outflow.
constexpr double excess = 3;

/// The face ahead of cell c, from five cells in the direction of the flow: the fifth-order value
/// inside Suresh and Huynh's monotonicity-preserving bounds, with α = excess − 1.
HWY_INLINE Lanes monotone_face(Lanes a, Lanes b, Lanes c, Lanes d, Lanes e) {
  Lanes smooth = hn::MulAdd(all(2.0 / 60), a, all(-13.0 / 60) * b);
  smooth = hn::MulAdd(all(27.0 / 60), d, hn::MulAdd(all(47.0 / 60), c, smooth));
  smooth = hn::MulAdd(all(-3.0 / 60), e, smooth);
  const Lanes behind = c - b;
  const Lanes ahead = d - c;
  const Lanes reach = hn::MulAdd(all(excess - 1), behind, c);
  const auto between = [&](Lanes end) {
    return hn::And(smooth >= hn::Min(c, end), smooth <= hn::Max(c, end));
  };
  // Away from extrema the bounds below hold anyway.
  if (hn::AllTrue(Tag(), hn::And(between(d), between(reach)))) return smooth;

  const Lanes bend = ahead - behind;
  const auto shared_bend = [&](Lanes other) {
    return minmod(minmod(bend, other), hn::MulSub(all(4), bend, other),
                  hn::MulSub(all(4), other, bend));
  };
  const Lanes middle = all(0.5) * (c + d - shared_bend((e - d) - ahead));
  const Lanes curved =
      hn::MulAdd(all(4.0 / 3), shared_bend(behind - (b - a)), hn::MulAdd(all(0.5), behind, c));
  const Lanes lowest = hn::Max(hn::Min(hn::Min(c, d), middle), hn::Min(hn::Min(c, reach), curved));
  const Lanes highest = hn::Min(hn::Max(hn::Max(c, d), middle), hn::Max(hn::Max(c, reach), curved));
  return hn::Min(hn::Max(smooth, lowest), highest);
}

/// The area of ω that crosses a face in unit time, and a twelfth of its change along the face.
struct VolumeFlux {
  Lanes mean;
  Lanes tilt;
};

/// ∫ v_c dω_r along the face from vertex (i, j) in direction `along`, from four vertices in line.
template <int c, int r, int along, bool curved>
HWY_INLINE VolumeFlux line_integral(const MirrorCells<curved>& cells, const TileVelocity& v, int i,
                                    int j) {
  constexpr int di = 1 - along;
  constexpr int dj = along;
  const auto velocity = [&](int k) { return load(v[c][j + k * dj] + i + k * di); };
  const auto rise = [&](int k) { return cells.template rise<r, along>(i + k * di, j + k * dj); };
  const Lanes ends = velocity(0) + velocity(1);
  const Lanes change = velocity(1) - velocity(0);
  const Lanes length = rise(0);
  const Lanes stretch = rise(1) - rise(-1);
  const Lanes mean = hn::MulSub(all(13), ends, velocity(-1) + velocity(2));
  return {all(1.0 / 24) * hn::MulAdd(mean, length, change * stretch),
          all(1.0 / 12) * hn::MulAdd(all(0.25) * ends, stretch, change * length)};
}

struct Face {
  Lanes flux;
  Lanes forward;   ///< the most area that it can carry out of the cell below
  Lanes backward;  ///< and out of the cell above
};

/// The lower face along `normal` of cell (i, j). `density` is m / κ, and `mean` is ⟨π⟩.
template <int normal, bool curved>
HWY_INLINE Face face(const MirrorCells<curved>& cells, const TileVelocity& v, ConstRows density,
                     ConstRows mean, int i, int j) {
  constexpr int along = 1 - normal;
  VolumeFlux volume_flux = line_integral<normal, along, along>(cells, v, i, j);
  if constexpr (curved) {
    const VolumeFlux cross = line_integral<along, normal, along>(cells, v, i, j);
    volume_flux = {volume_flux.mean - cross.mean, volume_flux.tilt - cross.tilt};
  }
  const auto at = [&](ConstRows plane, int k, int beside = 0) {
    return load(plane[j + k * normal + beside * along] + i + k * along + beside * normal);
  };
  const auto forward = volume_flux.mean > all(0);
  const auto upwind = [&](int k) { return hn::IfThenElse(forward, at(mean, k - 1), at(mean, -k)); };
  const Lanes value = monotone_face(upwind(-2), upwind(-1), upwind(0), upwind(1), upwind(2));
  const Lanes change = (at(mean, -1, 1) + at(mean, 0, 1)) - (at(mean, -1, -1) + at(mean, 0, -1));
  const Lanes flux = hn::MulAdd(volume_flux.mean, value, all(0.25) * change * volume_flux.tilt);

  const Lanes out_of_lower = positive_part(hn::Abs(volume_flux.tilt) + volume_flux.mean);
  const Lanes out_of_upper = positive_part(hn::Abs(volume_flux.tilt) - volume_flux.mean);
  const Lanes most = all(excess) * out_of_lower * at(density, -1);
  const Lanes least = all(-excess) * out_of_upper * at(density, 0);
  return {hn::Min(hn::Max(flux, least), most), out_of_lower, out_of_upper};
}

/// ⟨π⟩ from m / κ = ⟨πJ⟩ / ⟨J⟩, where the capacity varies.
template <bool curved>
HWY_INLINE void unweighted_means(const MirrorCells<curved>& cells, const Index& count,
                                 ConstRows density, Rows<double> mean) {
  for (int j = -3; j < count[1] + 3; ++j) {
    for (int i = -3; i < count[0] + 3; i += lanes) {
      const double* centre = density[j] + i;
      const Lanes across =
          (load(centre + 1) - load(centre - 1)) * cells.template capacity_growth<0>(i, j);
      const Lanes up = (load(centre + density.stride) - load(centre - density.stride)) *
                       cells.template capacity_growth<1>(i, j);
      store(mean[j] + i, hn::NegMulAdd(all(1.0 / 24), across + up, load(centre)));
    }
  }
}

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

HWY_INLINE void blend_row(const Block& tile, const Blend& blend, int j, const double* euler) {
  double* out = in_tile(tile, blend.out)[j];
  const double* base = blend.keep != 0 ? in_tile(tile, blend.base)[j] : euler;
  const Lanes keep = all(blend.keep);
  const Lanes take = all(1 - blend.keep);
  for (int i = 0; i < tile.count[0]; i += lanes) {
    store(out + i,
          within(tile.count[0] - i, hn::MulAdd(keep, load(base + i), take * load(euler + i))));
  }
}

template <bool curved>
HWY_NOINLINE double advance_tile(const TileWork& work) {
  const MirrorCells<curved> cells(work);
  const TileVelocity v = work.velocity;
  const int width = work.tile.count[0];
  const int height = work.tile.count[1];
  const ConstRows masses = in_tile(work.tile, work.stage.masses);
  const ConstRows out = in_tile<double>(work.tile, work.stage.result.out);
  const ConstRows base =
      work.stage.result.keep != 0 ? in_tile(work.tile, work.stage.result.base) : masses;
  const Lanes step = all(work.stage.step);

  constexpr int ghosts = ArrayLayout::ghosts;
  const FaceRow side{work.scratch[0], work.scratch[1], work.scratch[2]};
  const FaceRow lower{work.scratch[3], work.scratch[4], work.scratch[5]};
  double* euler = work.scratch[6];
  const Rows<double> density = work.scratch.from(8 + ghosts, 0);
  for (int j = -ghosts; j < height + ghosts; ++j) {
    mirror_density_row(cells, masses[j], j, width, ghosts, density[j]);
  }
  Rows<double> mean = density;
  if (!work.geometry.even_capacity) {
    mean = density.from(tile_size[1] + 2 * ghosts, 0);
    unweighted_means(cells, work.tile.count, density, mean);
  }

  const Face closed{all(0), all(0), all(0)};
  const bool floor = is_wall(work, 1, 0);
  for (int i = 0; i < width; i += lanes) {
    lower.put(i, floor ? closed : face<1>(cells, v, density, mean, i, 0));
  }
  Lanes rate = all(0);
  for (int j = 0; j < height; ++j) {
    for (int i = 0; i <= width; i += lanes) {
      hwy::Prefetch(masses[j + height + ghosts] + i);  // for the next tile
      hwy::Prefetch(out[j] + i);
      hwy::Prefetch(base[j] + i);
      side.put(i, face<0>(cells, v, density, mean, i, j));
    }
    for (double* faces : {side.flux, side.forward, side.backward}) close_walls(work, faces);

    const bool ceiling = is_wall(work, 1, j + 1);
    for (int i = 0; i < width; i += lanes) {
      const Face upper = ceiling ? closed : face<1>(cells, v, density, mean, i, j + 1);
      const Lanes net =
          (load(side.flux + i + 1) - load(side.flux + i)) + (upper.flux - load(lower.flux + i));
      const Lanes outflow = (load(side.forward + i + 1) + load(side.backward + i)) +
                            (upper.forward + load(lower.backward + i));
      lower.put(i, upper);
      store(euler + i, hn::NegMulAdd(step, net, load(masses[j] + i)));
      rate = hn::Max(rate, within(width - i, outflow * cells.inverse_capacity(i, j)));
    }
    blend_row(work.tile, work.stage.result, j, euler);
    if (work.stage.second_output.out.first != nullptr)
      blend_row(work.tile, work.stage.second_output, j, euler);
  }
  return excess * largest(rate);
}

double fourth_order(const TileWork& work) {
  return work.geometry.shape == Shape::curved_in_omega ? advance_tile<true>(work)
                                                       : advance_tile<false>(work);
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(fourth_order);

double advance_fourth_order(const TileWork& work) {
  return HWY_DYNAMIC_DISPATCH(fourth_order)(work);
}

}  // namespace mirrorflow
#endif
