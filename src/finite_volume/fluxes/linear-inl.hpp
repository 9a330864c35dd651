// What the kernels with a linear reconstruction share. Highway includes this once for each
// instruction set.
#if defined(MIRRORFLOW_LINEAR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_LINEAR_INL
#undef MIRRORFLOW_LINEAR_INL
#else
#define MIRRORFLOW_LINEAR_INL
#endif

#include "finite_volume/fluxes/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

// Each gives the face's density less the upwind cell's, from the differences `behind` and `ahead`
// of that cell in the direction of the flow. `excess` bounds the face's density over the cell's.
struct Flat {
  static constexpr double excess = 1;
  static HWY_INLINE Lanes offset(Lanes /*behind*/, Lanes /*ahead*/) { return all(0); }
};
struct Minmod {
  static constexpr double excess = 1.5;
  static HWY_INLINE Lanes offset(Lanes behind, Lanes ahead) {
    return all(0.5) * minmod(behind, ahead);
  }
};
struct VanLeer {
  static constexpr double excess = 2;
  static HWY_INLINE Lanes offset(Lanes behind, Lanes ahead) {
    // Half the harmonic mean, in a form that neither underflows nor rounds past either difference.
    const Lanes a = hn::Abs(behind);
    const Lanes b = hn::Abs(ahead);
    return minmod(behind, ahead) * (hn::Max(a, b) / (a + b + all(1e-300)));
  }
};
struct MonotonisedCentral {
  static constexpr double excess = 2;
  static HWY_INLINE Lanes offset(Lanes behind, Lanes ahead) {
    return minmod(behind, ahead, all(0.25) * (behind + ahead));
  }
};
struct Koren {
  static constexpr double excess = 2;
  static HWY_INLINE Lanes offset(Lanes behind, Lanes ahead) {
    return minmod(behind, ahead, all(1.0 / 6) * (behind + ahead + ahead));
  }
};
struct Unlimited {
  static constexpr double excess = 2;  // no bound exists; this keeps the step stable
  static HWY_INLINE Lanes offset(Lanes behind, Lanes ahead) { return all(0.25) * (behind + ahead); }
};

template <class Advance>
double with_slope(Limiter limiter, const Advance& advance) {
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
HWY_INLINE Lanes summed_volume_flux(const MirrorCells<D, curved>& cells, const TileVelocity& v,
                                    const Index& cell) {
  constexpr int within_face = face_directions<D, normal>;
  const Lanes volume_flux =
      corner_sum<within_face>(v[normal], cell) * cells.template area<normal>(cell);
  if constexpr (!curved) {
    return volume_flux;
  } else {
    return hn::NegMulAdd(corner_sum<within_face>(v[1 - normal], cell),
                         cells.template rise<normal, 1 - normal>(cell), volume_flux);
  }
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
