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

template <class Real>
HWY_INLINE Real constant(double x) {
  return hn::Set(hn::DFromV<Real>(), static_cast<hn::TFromV<Real>>(x));
}

template <class Real>
HWY_INLINE Real quotient(Real above, Real below) {
  return above / below;
}

HWY_INLINE Pack log_of_1_plus(Pack x) { return hn::Log1p(tag, x); }

/// 2ᵏ. Adding 1.5 · 2⁵², or 2²³ for a float, and the exponent's bias to a number has rounded it to
/// k, and left the biased exponent in the low bits.
template <class Real>
HWY_INLINE Real two_to(Real shifted) {
  const hn::DFromV<Real> numbers;
  const hn::RebindToUnsigned<decltype(numbers)> bits;
  constexpr int places = sizeof(hn::TFromV<Real>) == 4 ? 23 : 52;
  return hn::BitCast(numbers, hn::ShiftLeft<places>(hn::BitCast(bits, shifted)));
}

#include "model/activation_formulas-inl.hpp"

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
