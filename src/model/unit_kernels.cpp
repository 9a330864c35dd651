#include "core/simd.hpp"

#include "model/unit_kernels.hpp"

#include <numbers>

#include "model/series.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/unit_kernels.cpp"
#include <hwy/foreach_target.h>

#include "model/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

using namespace lanes;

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
  if constexpr (F == Activation::relu || F == Activation::linear) return all(0);
  return decay(hn::Abs(z), series);
}

struct Activated {
  Pack value;
  Pack slope;
};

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

/// `unit.exponential(θ)` comes first, for a block of points. `unit.finish(θ, e, out)` then gives σ
/// and its two slopes. Two short loops overlap their iterations better than one long loop does.
template <class Kernel>
HWY_INLINE void evaluate(const UnitBatch& batch, const Kernel unit) {
  double exponentials[block];
  const auto begin = [&](const Pack* in, Pack* out) HWY_ATTR { *out = unit.exponential(in); };
  const auto finish = [&](const Pack* in, Pack* out) HWY_ATTR { unit.finish(in, in[2], out); };
  for (std::size_t start = 0; start < batch.n; start += block) {
    const std::size_t count = std::min(block, batch.n - start);
    const double* thetas = batch.thetas + start;
    for_packs(count, {thetas, thetas + batch.n}, {exponentials}, begin);
    const double* const inputs[] = {thetas, thetas + batch.n, exponentials};
    if (batch.slopes == nullptr) {
      for_packs(count, inputs, {batch.values + start}, finish);
    } else {
      double* slopes = batch.slopes + start;
      for_packs(count, inputs, {batch.values + start, slopes, slopes + batch.n}, finish);
    }
  }
}

template <Activation F>
struct Ridge {
  Point x;
  const Series& series;
  /// Not fused, so that θ·x is exactly zero wherever its two terms cancel by symmetry.
  HWY_INLINE Pack z(const Pack* theta) const { return theta[0] * all(x[0]) + theta[1] * all(x[1]); }
  HWY_INLINE Pack exponential(const Pack* theta) const {
    return exponential_of<F>(z(theta), series);
  }
  HWY_INLINE void finish(const Pack* theta, Pack e, Pack* out) const {
    const Activated f = activate<F>(z(theta), e, series);
    out[0] = f.value;
    out[1] = f.slope * all(x[0]);
    out[2] = f.slope * all(x[1]);
  }
};

template <Activation F>
struct TwoLayer {
  double x;
  const Series& series;
  HWY_INLINE Pack exponential(const Pack* theta) const {
    return exponential_of<F>(theta[0] * all(x), series);
  }
  HWY_INLINE void finish(const Pack* theta, Pack e, Pack* out) const {
    const Activated f = activate<F>(theta[0] * all(x), e, series);
    out[0] = theta[1] * f.value;
    out[1] = theta[1] * f.slope * all(x);
    out[2] = f.value;
  }
};

struct Bump {
  Point x;
  double precision;  ///< 1 / width²
  const Series& series;
  HWY_INLINE Pack exponential(const Pack* theta) const {
    const Pack a = all(x[0]) - theta[0];
    const Pack b = all(x[1]) - theta[1];
    return decay(all(precision / 2) * (a * a + b * b), series);
  }
  HWY_INLINE void finish(const Pack* theta, Pack e, Pack* out) const {
    out[0] = e;
    out[1] = all(precision) * (all(x[0]) - theta[0]) * e;
    out[2] = all(precision) * (all(x[1]) - theta[1]) * e;
  }
};

template <template <Activation> class Form, class Input>
void evaluate_form(Activation f, const Input& x, const UnitBatch& batch) {
  switch (f) {
    case Activation::erf:
      return evaluate(batch, Form<Activation::erf>{x, series()});
    case Activation::tanh:
      return evaluate(batch, Form<Activation::tanh>{x, series()});
    case Activation::sigmoid:
      return evaluate(batch, Form<Activation::sigmoid>{x, series()});
    case Activation::softplus:
      return evaluate(batch, Form<Activation::softplus>{x, series()});
    case Activation::relu:
      return evaluate(batch, Form<Activation::relu>{x, series()});
    case Activation::linear:
      return evaluate(batch, Form<Activation::linear>{x, series()});
  }
}

void ridge_kernel(Activation f, const Point& x, const UnitBatch& batch) {
  evaluate_form<Ridge>(f, x, batch);
}

void two_layer_kernel(Activation f, double x, const UnitBatch& batch) {
  evaluate_form<TwoLayer>(f, x, batch);
}

void bump_kernel(double width, const Point& x, const UnitBatch& batch) {
  evaluate(batch, Bump{x, 1 / (width * width), series()});
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(ridge_kernel);
HWY_EXPORT(two_layer_kernel);
HWY_EXPORT(bump_kernel);

void ridge_many(Activation f, const Point& x, const UnitBatch& batch) {
  HWY_DYNAMIC_DISPATCH(ridge_kernel)(f, x, batch);
}

void two_layer_many(Activation f, double x, const UnitBatch& batch) {
  HWY_DYNAMIC_DISPATCH(two_layer_kernel)(f, x, batch);
}

void bump_many(double width, const Point& x, const UnitBatch& batch) {
  HWY_DYNAMIC_DISPATCH(bump_kernel)(width, x, batch);
}

}  // namespace mirrorflow
#endif
