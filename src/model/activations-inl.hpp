// The activations on vectors. Highway includes this file once for each instruction set.
#if defined(MIRRORFLOW_ACTIVATIONS) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_ACTIVATIONS
#undef MIRRORFLOW_ACTIVATIONS
#else
#define MIRRORFLOW_ACTIVATIONS
#endif

#include <numbers>
#include <type_traits>

#include "model/lanes-inl.hpp"
#include "model/piecewise-inl.hpp"
#include "model/series.hpp"
#include "model/units.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE::lanes {

/// exp(−a) for a ≥ 0. It is zero beyond a = 230, or 1e-100, so that products of it stay clear of
/// the slow subnormal numbers.
HWY_INLINE Pack decay(Pack a, const Series& series) {
  // Adding 1.5 · 2⁵² rounds to an integer k and leaves it, with the exponent's bias, in the low
  // bits.
  const Pack shift = all(0x1.8p52 + 1023);
  const Pack shifted = hn::NegMulAdd(a, all(std::numbers::log2e), shift);
  const Pack k = shifted - shift;
  // r = −a − k log 2, with log 2 in two parts of which the first multiplies exactly.
  const Pack r =
      hn::NegMulAdd(k, all(0x1.a39ef35793c76p-33), hn::MulSub(k, all(-0x1.62e42feep-1), a));
  const hn::RebindToUnsigned<Tag> bits;
  const auto far = a > all(230);
  const Pack two_to_k = hn::BitCast(tag, hn::ShiftLeft<52>(hn::BitCast(bits, shifted)));
  const Pack reduced = hn::MulAdd(r, polynomial(r, series.exp), all(1));
  return hn::IfThenZeroElse(far, reduced * hn::IfThenZeroElse(far, two_to_k));
}

/// The one exponential from which an activation and its slope both follow.
template <Activation F>
HWY_INLINE Pack exponential_of(Pack z, const Series& series) {
  if constexpr (F == Activation::erf) return decay(z * z, series);
  if constexpr (F == Activation::tanh) return decay(hn::Abs(z + z), series);
  if constexpr (F == Activation::relu || F == Activation::linear || F == Activation::formula)
    return all(0);
  return decay(hn::Abs(z), series);
}

struct Activated {
  Pack value;
  Pack slope;
};

/// A formula is not among these: see `look_up`.
template <Activation F>
HWY_INLINE Activated activate(Pack z, Pack e, const Series& series) {
  const Pack one = all(1);
  if constexpr (F == Activation::erf) {
    const Pack size = hn::Min(hn::Abs(z), all(Series::erf_reach));
    const Pack u = size / (size + all(Series::erf_pole));
    const Pack t = hn::MulSub(u, all(Series::erf_stretch), one);
    const Pack tail = hn::MulAdd(u, polynomial(t, series.erf), one);
    return {hn::CopySign(hn::NegMulAdd(e, tail, one), z), all(2 * std::numbers::inv_sqrtpi) * e};
  } else if constexpr (F == Activation::tanh) {
    const Pack r = one / (one + e);
    return {hn::CopySign((one - e) * r, z), all(4) * e * r * r};
  } else if constexpr (F == Activation::sigmoid || F == Activation::softplus) {
    const Pack r = one / (one + e);
    const Pack sigmoid = hn::IfThenElse(z < all(0), e * r, r);
    if constexpr (F == Activation::sigmoid) return {sigmoid, e * r * r};
    return {hn::IfThenZeroElse(z < all(0), z) + hn::Log1p(tag, e), sigmoid};
  } else if constexpr (F == Activation::relu) {
    const Pack step = hn::IfThenElse(z == all(0), all(0.5), hn::IfThenElseZero(z > all(0), one));
    return {hn::IfThenZeroElse(z < all(0), z), step};
  } else {
    return {z, one};
  }
}

/// Calls `visit` with the activation as a type, whose `value` is known when compiling.
template <class Visit>
HWY_INLINE void with_activation(Activation f, const Visit& visit) {
  switch (f) {
    case Activation::erf:
      return visit(std::integral_constant<Activation, Activation::erf>());
    case Activation::tanh:
      return visit(std::integral_constant<Activation, Activation::tanh>());
    case Activation::sigmoid:
      return visit(std::integral_constant<Activation, Activation::sigmoid>());
    case Activation::softplus:
      return visit(std::integral_constant<Activation, Activation::softplus>());
    case Activation::relu:
      return visit(std::integral_constant<Activation, Activation::relu>());
    case Activation::linear:
      return visit(std::integral_constant<Activation, Activation::linear>());
    case Activation::formula:
      return visit(std::integral_constant<Activation, Activation::formula>());
  }
}

}  // namespace mirrorflow::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
