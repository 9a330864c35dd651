// What the kernels with a linear reconstruction share. Highway includes this once for each
// instruction set.
#if defined(MIRRORFLOW_LINEAR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_LINEAR_INL
#undef MIRRORFLOW_LINEAR_INL
#else
#define MIRRORFLOW_LINEAR_INL
#endif

#include "transport/lanes-inl.hpp"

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

/// Twice the area of ω that crosses the lower face along `normal` of cell (i, j) in unit time:
/// ∫ v₁dω₂ − v₂dω₁ by the trapezoidal rule, without its ½.
template <int normal, bool curved>
HWY_INLINE Lanes twice_volume_flux(const MirrorCells<curved>& cells, const TileVelocity& v, int i,
                                   int j) {
  constexpr int along = 1 - normal;
  const auto ends = [&](int c) { return load(v[c][j] + i) + load(v[c][j + along] + i + normal); };
  const Lanes volume_flux = ends(normal) * cells.template rise<along, along>(i, j);
  if constexpr (!curved) {
    return volume_flux;
  } else {
    return hn::NegMulAdd(ends(along), cells.template rise<normal, along>(i, j), volume_flux);
  }
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
