// The formulas of order 4, for any target. Averages are over the cell or face in index space, where
// the mean of a product is ⟨fg⟩ = ⟨f⟩⟨g⟩ + δf δg / 12, δ being the change over one cell.
#if defined(MIRRORFLOW_FOURTH_ORDER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_FOURTH_ORDER_INL
#undef MIRRORFLOW_FOURTH_ORDER_INL
#else
#define MIRRORFLOW_FOURTH_ORDER_INL
#endif

#include <cmath>

#include "finite_volume/fluxes/cells-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

/// A face carries at most this many times its upwind cell's density, which bounds the outflow.
constexpr double excess = 3;

/// The face ahead of cell c, from five cells in the direction of the flow: the fifth-order value
/// inside Suresh and Huynh's monotonicity-preserving bounds, with α = excess − 1.
HWY_INLINE Real monotone_face(Real a, Real b, Real c, Real d, Real e) {
  Real smooth = hn::MulAdd(all(2.0 / 60), a, all(-13.0 / 60) * b);
  smooth = hn::MulAdd(all(27.0 / 60), d, hn::MulAdd(all(47.0 / 60), c, smooth));
  smooth = hn::MulAdd(all(-3.0 / 60), e, smooth);
  const Real behind = c - b;
  const Real ahead = d - c;
  const Real reach = hn::MulAdd(all(excess - 1), behind, c);
  const auto between = [&](Real end) {
    return hn::And(smooth >= hn::Min(c, end), smooth <= hn::Max(c, end));
  };
  // Away from extrema the bounds below hold anyway.
  if (hn::AllTrue(Tag(), hn::And(between(d), between(reach)))) return smooth;

  const Real bend = ahead - behind;
  const auto shared_bend = [&](Real other) {
    return minmod(minmod(bend, other), hn::MulSub(all(4), bend, other),
                  hn::MulSub(all(4), other, bend));
  };
  const Real middle = all(0.5) * (c + d - shared_bend((e - d) - ahead));
  const Real curved =
      hn::MulAdd(all(4.0 / 3), shared_bend(behind - (b - a)), hn::MulAdd(all(0.5), behind, c));
  const Real lowest = hn::Max(hn::Min(hn::Min(c, d), middle), hn::Min(hn::Min(c, reach), curved));
  const Real highest = hn::Min(hn::Max(hn::Max(c, d), middle), hn::Max(hn::Max(c, reach), curved));
  return hn::Min(hn::Max(smooth, lowest), highest);
}

/// The volume of ω that crosses a face in unit time, and a twelfth of its change along each of the
/// face's directions.
struct VolumeFlux {
  Real mean;
  Real tilt[2];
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
  const Real corners = corner_sum<within_face>(v[c], cell);
  if constexpr (D == 1) {
    return {corners, {}};
  } else {
    VolumeFlux flux{};
    Real outer = all(0);
    Real stretching = all(0);
    Real area = rise(Constant<0>(), 0);
    if constexpr (D == 3) area = area * rise(Constant<1>(), 0);
    unrolled<D - 1>([&](auto k) MIRRORFLOW_INLINED {
      constexpr int a = tangent(normal, k);
      const auto edge = [&](int steps) MIRRORFLOW_INLINED {
        return corner_sum<within_face - (1 << a)>(v[c], cell + along(a, steps));
      };
      const Real change = edge(1) - edge(0);
      Real stretch = rise(k, 1) - rise(k, -1);
      if constexpr (D == 3) stretch = stretch * rise(Constant<1 - k>(), 0);
      const Real ends = edge(-1) + edge(2);
      outer = k == 0 ? ends : outer + ends;
      stretching = k == 0 ? change * stretch : hn::MulAdd(change, stretch, stretching);
      flux.tilt[k] =
          all(1.0 / 6 / face_corners<D>) * hn::MulAdd(all(0.25) * corners, stretch, change * area);
    });
    const Real mean = hn::MulSub(all(11 + D), corners, outer);
    flux.mean = all(1.0 / 12 / face_corners<D>) * hn::MulAdd(mean, area, stretching);
    return flux;
  }
}

struct Face {
  Real flux;
  Real forward;   ///< the most volume that it can carry out of the cell below
  Real backward;  ///< and out of the cell above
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
  const Real value = monotone_face(upwind(-2), upwind(-1), upwind(0), upwind(1), upwind(2));
  Real correction = all(0);
  Real tilt = all(0);
  Real idle_tilt = all(0);
  unrolled<D - 1>([&](auto k) MIRRORFLOW_INLINED {
    constexpr Index beside = along(tangent(normal, k));
    const Real ahead = corner_sum<1 << normal>(mean, below + beside);
    const Real change = ahead - corner_sum<1 << normal>(mean, below - beside);
    const Real part = all(0.25) * change * volume_flux.tilt[k];
    correction = k == 0 ? part : correction + part;
    tilt = k == 0 ? hn::Abs(volume_flux.tilt[k]) : tilt + hn::Abs(volume_flux.tilt[k]);
    // A direction along which π does not vary adds nothing to the flux, and so must not widen the
    // bounds that the other one's part has.
    if constexpr (D == 3) {
      idle_tilt = idle_tilt + hn::IfThenElseZero(hn::Abs(change) <= all(1e-9) * hn::Abs(ahead),
                                                 hn::Abs(volume_flux.tilt[k]));
    }
  });
  const Real flux = hn::MulAdd(volume_flux.mean, value, correction);

  const Real out_of_lower = positive_part(tilt + volume_flux.mean);
  const Real out_of_upper = positive_part(tilt - volume_flux.mean);
  const auto used = [&](Real out) MIRRORFLOW_INLINED {
    return D == 3 ? positive_part(out - idle_tilt) : out;
  };
  const Real most = all(excess) * used(out_of_lower) * load(density, below);
  const Real least = all(-excess) * used(out_of_upper) * load(density, cell);
  return {hn::Min(hn::Max(flux, least), most), out_of_lower, out_of_upper};
}

/// ⟨π⟩ from m / κ = ⟨πJ⟩ / ⟨J⟩, where the capacity varies.
template <int D, bool curved>
HWY_INLINE Real unweighted_mean(const MirrorCells<D, curved>& cells, const ConstView& density,
                                const Index& cell) {
  const Real bias = sum_of<D>([&](auto d) MIRRORFLOW_INLINED {
    return (load(density, cell + along(d)) - load(density, cell - along(d))) *
           cells.template capacity_growth<d>(cell);
  });
  return hn::NegMulAdd(all(1.0 / 24), bias, load(density, cell));
}

/// Only a source may turn a mass negative. Returns what is added to those that fall below zero
/// without one.
HWY_INLINE Real put_results(const Stage& stage, const Index& cell, int left, Real euler) {
  const auto put = [&](const Blend& blend) MIRRORFLOW_INLINED {
    const Real mass = within(left, blended(blend, cell, euler));
    const auto negative = mass < all(stage.source.first != nullptr ? -HUGE_VAL : 0);
    store(blend.out.at(cell), hn::IfThenZeroElse(negative, mass));
    return hn::IfThenElseZero(negative, hn::Neg(mass));
  };
  const Real deficit = put(stage.result);
  return stage.second_output.out.first != nullptr ? deficit + put(stage.second_output) : deficit;
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
