// The formulas of the schemes of order 1 and 2, for any target.
#if defined(MIRRORFLOW_LINEAR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_LINEAR_INL
#undef MIRRORFLOW_LINEAR_INL
#else
#define MIRRORFLOW_LINEAR_INL
#endif

#include "finite_volume/fluxes/cells-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

// Each gives the face's density less the upwind cell's, from the differences `behind` and `ahead`
// of that cell in the direction of the flow. `excess` bounds the face's density over the cell's.
struct Limited {
  static constexpr bool limited = true;
};
struct Flat : Limited {
  static constexpr double excess = 1;
  static HWY_INLINE Real offset(Real /*behind*/, Real /*ahead*/) { return all(0); }
};
struct Minmod : Limited {
  static constexpr double excess = 1.5;
  static HWY_INLINE Real offset(Real behind, Real ahead) {
    return all(0.5) * minmod(behind, ahead);
  }
};
struct VanLeer : Limited {
  static constexpr double excess = 2;
  static HWY_INLINE Real offset(Real behind, Real ahead) {
    // Half the harmonic mean, in a form that neither underflows nor rounds past either difference.
    const Real a = hn::Abs(behind);
    const Real b = hn::Abs(ahead);
    return minmod(behind, ahead) * (hn::Max(a, b) / (a + b + all(1e-300)));
  }
};
struct MonotonisedCentral : Limited {
  static constexpr double excess = 2;
  static HWY_INLINE Real offset(Real behind, Real ahead) {
    return minmod(behind, ahead, all(0.25) * (behind + ahead));
  }
};
struct Koren : Limited {
  static constexpr double excess = 2;
  static HWY_INLINE Real offset(Real behind, Real ahead) {
    return minmod(behind, ahead, all(1.0 / 6) * (behind + ahead + ahead));
  }
};
struct Unlimited {
  static constexpr bool limited = false;
  static constexpr double excess = 2;  // no bound exists; this keeps the step stable
  static HWY_INLINE Real offset(Real behind, Real ahead) { return all(0.25) * (behind + ahead); }
};

template <class Advance>
auto with_slope(Limiter limiter, const Advance& advance) {
  switch (limiter) {
    case Limiter::minmod:
      return advance(Minmod());
    case Limiter::van_leer:
      return advance(VanLeer());
    case Limiter::mc:
      return advance(MonotonisedCentral());
    case Limiter::koren:
      return advance(Koren());
    case Limiter::none:
      break;
  }
  return advance(Unlimited());
}

/// The volume of ω that crosses the cell's lower face along `normal` in unit time, times
/// `face_corners`: the trapezoidal rule without its division. A curved side gives ∫ v₁dω₂ − v₂dω₁.
template <int normal, int D, bool curved>
HWY_INLINE Real summed_volume_flux(const MirrorCells<D, curved>& cells, const TileVelocity& v,
                                   const Index& cell) {
  constexpr int within_face = face_directions<D, normal>;
  const Real volume_flux =
      corner_sum<within_face>(v[normal], cell) * cells.template area<normal>(cell);
  if constexpr (!curved) {
    return volume_flux;
  } else {
    return hn::NegMulAdd(corner_sum<within_face>(v[1 - normal], cell),
                         cells.template rise<normal, 1 - normal>(cell), volume_flux);
  }
}

/// π at the face between cells b and c, of four in a line.
template <class Slope>
HWY_INLINE Real upwind(const Slope& slope, Real volume_flux, Real a, Real b, Real c, Real d) {
  const auto forward = volume_flux > all(0);
  const Real near = hn::IfThenElse(forward, b, c);
  const Real behind = near - hn::IfThenElse(forward, a, d);
  const Real ahead = hn::IfThenElse(forward, c, b) - near;
  return near + slope.offset(behind, ahead);
}

/// A value for each face of a cell.
template <int D>
struct Faces {
  Real lower[D];
  Real upper[D];

  HWY_INLINE Real sum() const {
    return sum_of<D>([&](auto d) MIRRORFLOW_INLINED { return lower[d] + upper[d]; });
  }
};

/// What Hancock's step does in a cell. Both are times `face_corners`.
template <int D>
struct Sending {
  Faces<D> out;  ///< the mass that leaves by each face in unit time
  Real rate;
};

/// The cell advances its own linear π by half a step, and sends those values out through the faces
/// where the flow leaves. `step` is divided by `face_corners`.
template <class Slope, int D>
HWY_INLINE Sending<D> sending(const Slope& slope, Real density, const Faces<D>& beside,
                              const Faces<D>& volume_flux, Real inverse_capacity, Real mass,
                              Real step) {
  Faces<D> face;
  Faces<D> leaving;
  const Real net = sum_of<D>([&](auto d) MIRRORFLOW_INLINED {
    const Real rise = slope.offset(density - beside.lower[d], beside.upper[d] - density);
    face.lower[d] = density - rise;
    face.upper[d] = density + rise;
    leaving.lower[d] = positive_part(hn::Neg(volume_flux.lower[d]));
    leaving.upper[d] = positive_part(volume_flux.upper[d]);
    return hn::MulSub(volume_flux.upper[d], face.upper[d], volume_flux.lower[d] * face.lower[d]);
  });
  const Real loss = net * (inverse_capacity * (step * all(0.5)));
  const auto flux = [&](Real out, Real start) MIRRORFLOW_INLINED {
    return out * (slope.limited ? positive_part(start - loss) : start - loss);
  };
  Faces<D> out;
  unrolled<D>([&](auto d) MIRRORFLOW_INLINED {
    out.lower[d] = flux(leaving.lower[d], face.lower[d]);
    out.upper[d] = flux(leaving.upper[d], face.upper[d]);
  });
  const Real rate = leaving.sum() * inverse_capacity;
  // In one dimension the limiter alone keeps a cell from sending more than it has. In more it
  // nearly does, and the rare cell that would has its fluxes scaled down.
  const Real sent = step * out.sum();
  const Real most = all(1 - 1e-12) * mass;
  if (!slope.limited || HWY_LIKELY(hn::AllFalse(Tag(), sent > most))) return {out, rate};
  const Real share = hn::IfThenElse(sent > most, most / sent, all(1));
  unrolled<D>([&](auto d) MIRRORFLOW_INLINED {
    out.lower[d] = share * out.lower[d];
    out.upper[d] = share * out.upper[d];
  });
  return {out, rate};
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
