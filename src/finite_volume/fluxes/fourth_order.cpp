// Order 4. Averages are over the cell or face in index space, where the mean of a product is
// ⟨fg⟩ = ⟨f⟩⟨g⟩ + δf δg / 12, δ being the change over one cell.
#include <cmath>

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "finite_volume/fluxes/fourth_order.cpp"
#include <hwy/foreach_target.h>

#include "finite_volume/fluxes/lanes-inl.hpp"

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

/// The volume of ω that crosses a face in unit time, and a twelfth of its change along each of the
/// face's directions.
struct VolumeFlux {
  Lanes mean;
  Lanes tilt[2];
};

/// ∫ v_c over the cell's lower face along `normal`, from four vertices in line along each of the
/// face's directions. A curved side is measured by the coordinate of ω that is not c.
template <int c, int normal, int D, bool curved>
HWY_INLINE VolumeFlux face_integral(const MirrorCells<D, curved>& cells, const TileVelocity& v,
                                    const Index& cell) {
  constexpr int within_face = face_directions<D, normal>;
  const auto rise = [&](auto k, int steps) MIRRORFLOW_INLINED {
    constexpr int a = tangent(normal, k);
    return cells.template rise<(curved ? 1 - c : a), a>(cell + along(a, steps));
  };
  const Lanes corners = corner_sum<within_face>(v[c], cell);
  if constexpr (D == 1) {
    return {corners, {}};
  } else {
    VolumeFlux flux{};
    Lanes outer = all(0);
    Lanes stretching = all(0);
    Lanes area = rise(Constant<0>(), 0);
    if constexpr (D == 3) area = area * rise(Constant<1>(), 0);
    unrolled<D - 1>([&](auto k) MIRRORFLOW_INLINED {
      constexpr int a = tangent(normal, k);
      const auto edge = [&](int steps) MIRRORFLOW_INLINED {
        return corner_sum<within_face - (1 << a)>(v[c], cell + along(a, steps));
      };
      const Lanes change = edge(1) - edge(0);
      Lanes stretch = rise(k, 1) - rise(k, -1);
      if constexpr (D == 3) stretch = stretch * rise(Constant<1 - k>(), 0);
      const Lanes ends = edge(-1) + edge(2);
      outer = k == 0 ? ends : outer + ends;
      stretching = k == 0 ? change * stretch : hn::MulAdd(change, stretch, stretching);
      flux.tilt[k] =
          all(1.0 / 6 / face_corners<D>) * hn::MulAdd(all(0.25) * corners, stretch, change * area);
    });
    const Lanes mean = hn::MulSub(all(11 + D), corners, outer);
    flux.mean = all(1.0 / 12 / face_corners<D>) * hn::MulAdd(mean, area, stretching);
    return flux;
  }
}

struct Face {
  Lanes flux;
  Lanes forward;   ///< the most volume that it can carry out of the cell below
  Lanes backward;  ///< and out of the cell above
};

/// The cell's lower face along `normal`. `density` is m / κ, and `mean` is ⟨π⟩.
template <int normal, int D, bool curved>
HWY_INLINE Face face(const MirrorCells<D, curved>& cells, const TileVelocity& v,
                     const ConstView& density, const ConstView& mean, const Index& cell) {
  VolumeFlux volume_flux = face_integral<normal, normal>(cells, v, cell);
  if constexpr (curved) {
    const VolumeFlux cross = face_integral<1 - normal, normal>(cells, v, cell);
    volume_flux = {volume_flux.mean - cross.mean, {volume_flux.tilt[0] - cross.tilt[0]}};
  }
  const Index below = cell - along(normal);
  const auto forward = volume_flux.mean > all(0);
  const auto upwind = [&](int k) MIRRORFLOW_INLINED {
    return hn::IfThenElse(forward, load(mean, below + along(normal, k)),
                          load(mean, cell - along(normal, k)));
  };
  const Lanes value = monotone_face(upwind(-2), upwind(-1), upwind(0), upwind(1), upwind(2));
  Lanes correction = all(0);
  Lanes tilt = all(0);
  Lanes idle_tilt = all(0);
  unrolled<D - 1>([&](auto k) MIRRORFLOW_INLINED {
    constexpr Index beside = along(tangent(normal, k));
    const Lanes ahead = corner_sum<1 << normal>(mean, below + beside);
    const Lanes change = ahead - corner_sum<1 << normal>(mean, below - beside);
    const Lanes part = all(0.25) * change * volume_flux.tilt[k];
    correction = k == 0 ? part : correction + part;
    tilt = k == 0 ? hn::Abs(volume_flux.tilt[k]) : tilt + hn::Abs(volume_flux.tilt[k]);
    // A direction along which π does not vary adds nothing to the flux, and so must not widen the
    // bounds that the other one's part has.
    if constexpr (D == 3) {
      idle_tilt = idle_tilt + hn::IfThenElseZero(hn::Abs(change) <= all(1e-9) * hn::Abs(ahead),
                                                 hn::Abs(volume_flux.tilt[k]));
    }
  });
  const Lanes flux = hn::MulAdd(volume_flux.mean, value, correction);

  const Lanes out_of_lower = positive_part(tilt + volume_flux.mean);
  const Lanes out_of_upper = positive_part(tilt - volume_flux.mean);
  const auto used = [&](Lanes out) MIRRORFLOW_INLINED {
    return D == 3 ? positive_part(out - idle_tilt) : out;
  };
  const Lanes most = all(excess) * used(out_of_lower) * load(density, below);
  const Lanes least = all(-excess) * used(out_of_upper) * load(density, cell);
  return {hn::Min(hn::Max(flux, least), most), out_of_lower, out_of_upper};
}

/// ⟨π⟩ from m / κ = ⟨πJ⟩ / ⟨J⟩, where the capacity varies.
template <int D, bool curved>
HWY_INLINE void unweighted_means(const MirrorCells<D, curved>& cells, const Block& wanted,
                                 const ConstView& density, const View<double>& mean) {
  for_each_row(wanted, [&](const Index& row) {
    for (int i = row[0]; i < wanted.end(0); i += lanes) {
      const Index cell{i, row[1], row[2]};
      const Lanes bias = sum_of<D>([&](auto d) MIRRORFLOW_INLINED {
        return (load(density, cell + along(d)) - load(density, cell - along(d))) *
               cells.template capacity_growth<d>(cell);
      });
      store(mean.at(cell), hn::NegMulAdd(all(1.0 / 24), bias, load(density, cell)));
    }
  });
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

/// Returns the deficit. Only a source may turn a mass negative.
HWY_INLINE Lanes blend_row(const TileWork& work, const Blend& blend, const Index& row,
                           const double* euler) {
  const Block& tile = work.tile;
  double* out = blend.out.at(tile.first + row);
  const double* base = blend.keep != 0 ? blend.base.at(tile.first + row) : euler;
  const Lanes keep = all(blend.keep);
  const Lanes take = all(1 - blend.keep);
  const Lanes least = all(work.stage.source.first != nullptr ? -HUGE_VAL : 0);
  Lanes deficit = all(0);
  for (int i = 0; i < tile.count[0]; i += lanes) {
    const Lanes mass =
        within(tile.count[0] - i, hn::MulAdd(keep, load(base + i), take * load(euler + i)));
    store(out + i, hn::IfThenZeroElse(mass < least, mass));
    deficit = deficit - hn::IfThenElseZero(mass < least, mass);
  }
  return deficit;
}

template <int D, bool curved>
HWY_NOINLINE Outflow advance_tile(const TileWork& given) {
  using Tile = Slabs<D>;
  const TileWork work = given;
  const Tile tile(work.tile);
  const MirrorCells<D, curved> cells(work);
  const int width = tile.width;
  const ConstView masses = work.stage.masses.from(work.tile.first);
  const ConstView out = work.stage.result.out.from(work.tile.first);
  const ConstView base =
      work.stage.result.keep != 0 ? work.stage.result.base.from(work.tile.first) : masses;
  const Lanes step = all(work.stage.step);

  constexpr int ghosts = ArrayLayout::ghosts;
  const auto lower_faces = [&](int d, int row) MIRRORFLOW_INLINED {
    const int kept = d == D - 1 ? row : 0;
    return FaceRow{Tile::scratch(work, 3 * d, kept), Tile::scratch(work, 3 * d + 1, kept),
                   Tile::scratch(work, 3 * d + 2, kept)};
  };
  double* euler = Tile::scratch(work, 9);
  const ArrayLayout layout{tile_size(D)};
  double* storage = Tile::scratch(work, 10) - ArrayLayout::margin;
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
  if (!work.geometry.even_capacity) unweighted_means(cells, own.grown(D, 3, 3), density, mean);

  const auto face_below = [&](auto d, const Index& cell, bool wall) MIRRORFLOW_INLINED {
    return wall ? Face{all(0), all(0), all(0)} : face<d>(cells, work.velocity, density, mean, cell);
  };
  const auto put_first_faces = [&](auto d, int row, int slab) MIRRORFLOW_INLINED {
    for (int i = 0; i < width; i += lanes)
      lower_faces(d, row).put(i, face_below(d, Tile::cell(i, row, slab), is_wall(work, d, 0)));
  };
  if constexpr (D > 1) {
    for (int row = 0; row < tile.rows; ++row) put_first_faces(Constant<D - 1>(), row, 0);
  }
  Lanes rate = all(0);
  Lanes mean_rate = all(0);
  Lanes deficit = all(0);
  for (int slab = 0; slab < tile.count; ++slab) {
    if constexpr (D == 3) put_first_faces(Constant<1>(), 0, slab);
    for (int row = 0; row < tile.rows; ++row) {
      const FaceRow side = lower_faces(0, 0);
      for (int i = 0; i <= width; i += lanes) {
        const Index cell = Tile::cell(i, row, slab);
        hwy::Prefetch(masses.at(cell + along(D - 1, tile.count + ghosts)));  // for the next tile
        hwy::Prefetch(out.at(cell));
        hwy::Prefetch(base.at(cell));
        side.put(i, face_below(Constant<0>(), cell, false));
      }
      for (double* faces : {side.flux, side.forward, side.backward}) close_walls(work, faces);

      const Index first = Tile::cell(0, row, slab);
      const std::array walls{false, is_wall(work, 1, first[1] + 1), is_wall(work, 2, first[2] + 1)};
      for (int i = 0; i < width; i += lanes) {
        const Index cell = Tile::cell(i, row, slab);
        Lanes net = load(side.flux + i + 1) - load(side.flux + i);
        Lanes outflow = load(side.forward + i + 1) + load(side.backward + i);
        unrolled<D - 1>([&](auto k) MIRRORFLOW_INLINED {
          constexpr int d = k + 1;
          const FaceRow lower = lower_faces(d, row);
          const Face upper = face_below(Constant<d>(), cell + along(d), walls[d]);
          net = net + (upper.flux - load(lower.flux + i));
          outflow = outflow + (upper.forward + load(lower.backward + i));
          lower.put(i, upper);
        });
        store(euler + i, hn::NegMulAdd(step, net, load(masses, cell)));
        outflow = within(width - i, outflow * cells.inverse_capacity(cell));
        rate = hn::Max(rate, outflow);
        mean_rate = hn::MulAdd(outflow, within(width - i, load(masses, cell)), mean_rate);
      }
      deficit = deficit + blend_row(work, work.stage.result, first, euler);
      if (work.stage.second_output.out.first != nullptr)
        deficit = deficit + blend_row(work, work.stage.second_output, first, euler);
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
