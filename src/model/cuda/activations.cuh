// The activations for one float or double. activations-inl.hpp says what each name means.
#pragma once

#include <cstdint>
#include <cstring>
#include <numbers>

#include "core/cuda/runtime.cuh"
#include "model/series.hpp"
#include "model/units.hpp"

#define HWY_INLINE __device__ __forceinline__
#define HWY_UNROLL(turns) _Pragma("unroll")

namespace mirrorflow::cuda::activations {

// clang-format off
// NOLINTBEGIN(readability-identifier-naming): these are Highway's names.
namespace hn {
template <class Real> HWY_INLINE Real Abs(Real a) { return std::abs(a); }
template <class Real> HWY_INLINE Real Min(Real a, Real b) { return a < b ? a : b; }
template <class Real> HWY_INLINE Real CopySign(Real a, Real b) { return std::copysign(a, b); }
template <class Real> HWY_INLINE Real MulAdd(Real a, Real b, Real c) { return std::fma(a, b, c); }
template <class Real> HWY_INLINE Real MulSub(Real a, Real b, Real c) { return MulAdd(a, b, -c); }
template <class Real> HWY_INLINE Real NegMulAdd(Real a, Real b, Real c) { return MulAdd(-a, b, c); }
template <class Real> HWY_INLINE Real IfThenElse(bool mask, Real a, Real b) { return mask ? a : b; }
template <class Real> HWY_INLINE Real IfThenZeroElse(bool mask, Real b) { return mask ? 0 : b; }
}  // namespace hn
// NOLINTEND(readability-identifier-naming)
// clang-format on

template <class Real>
HWY_INLINE Real constant(double x) {
  return static_cast<Real>(x);
}

/// To two units in the last place.
HWY_INLINE float quotient(float above, float below) {
#ifdef __CUDA_ARCH__
  return __fdividef(above, below);
#else
  return above / below;
#endif
}

HWY_INLINE double log_of_1_plus(double x) { return std::log1p(x); }

template <class Real>
HWY_INLINE Real two_to(Real shifted) {
  std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t> bits = 0;
  memcpy(&bits, &shifted, sizeof bits);
  bits <<= sizeof(Real) == 4 ? 23 : 52;
  memcpy(&shifted, &bits, sizeof bits);
  return shifted;
}

#include "model/activation_formulas-inl.hpp"

/// By the formulas that the CPU's sums use.
template <Activation F, class Real, int n>
HWY_INLINE void activate_each(const Real (&z)[n], const Series& series, Activated<Real> (&f)[n]) {
#pragma unroll
  for (int i = 0; i < n; ++i) {
    if constexpr (sizeof(Real) == 4 && F != Activation::relu && F != Activation::linear) {
      f[i] = activate_in_single<F>(z[i]);
    } else if constexpr (F == Activation::tanh) {
      f[i] = from_value<F>(tanh_of(z[i]));
    } else {
      f[i] = activate<F>(z[i], exponential_of<F>(z[i], series), series);
    }
  }
}

/// All threads take the same branch, so one kernel serves every activation.
template <class Real, int n>
HWY_INLINE void activate_all(Activation kind, const Real (&z)[n], const Series& series,
                             Activated<Real> (&f)[n]) {
  // clang-format off
  switch (kind) {
    case Activation::tanh: return activate_each<Activation::tanh>(z, series, f);
    case Activation::erf: return activate_each<Activation::erf>(z, series, f);
    case Activation::sigmoid: return activate_each<Activation::sigmoid>(z, series, f);
    case Activation::softplus: return activate_each<Activation::softplus>(z, series, f);
    case Activation::relu: return activate_each<Activation::relu>(z, series, f);
    default: return activate_each<Activation::linear>(z, series, f);
  }
  // clang-format on
}

}  // namespace mirrorflow::cuda::activations
