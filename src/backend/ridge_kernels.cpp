#include "core/simd.hpp"

#include "backend/ridge_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/ridge_kernels.cpp"
#include <hwy/foreach_target.h>

#include "model/activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A panel's sums fill half of 32 registers, or three quarters of 16.
constexpr int panel_height = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 8 : 6;

/// Divides some rows into panels of nearly equal heights, and calls visit(first row, height).
template <class Visit>
HWY_INLINE void for_panels(int rows, int most_height, const Visit& visit) {
  for (int top = 0, left = (rows + most_height - 1) / most_height; left > 0; --left) {
    const int height = (rows - top) / left;
    visit(top, height);
    top += height;
  }
}

template <class Real>
struct Loops {
  using Tag = hn::ScalableTag<Real>;
  using Pack = hn::Vec<Tag>;
  using Derivatives = typename RidgeKernels<Real>::Derivatives;
  static constexpr Tag tag{};
  static constexpr int pack = hn::MaxLanes(Tag());
  static constexpr int width = 2 * pack;
  static constexpr bool single = std::is_same_v<Real, float>;

  static HWY_INLINE Pack all(double x) { return hn::Set(tag, static_cast<Real>(x)); }
  static HWY_INLINE Pack load(const Real* from) { return hn::LoadU(tag, from); }
  static HWY_INLINE void store(Pack x, Real* to) { hn::StoreU(x, tag, to); }

  static void convert(std::size_t count, const double* HWY_RESTRICT from, Real* HWY_RESTRICT to) {
    for (std::size_t k = 0; k < count; ++k) to[k] = static_cast<Real>(from[k]);
  }

  template <int height>
  static HWY_NOINLINE void multiply_panel(int k, const Strided<Real>& left_factor, const Real* b,
                                          Real* c, Write write) {
    Pack sums[2 * height];
    HWY_UNROLL(16) for (int e = 0; e < 2 * height; ++e) sums[e] = hn::Zero(tag);
    auto [a, down, across] = left_factor;
    for (int p = 0; p < k; ++p, a += across, b += width) {
      const Pack left = load(b);
      const Pack right = load(b + pack);
      HWY_UNROLL(8) for (int r = 0; r < height; ++r) {
        const Pack factor = hn::Set(tag, a[r * down]);
        sums[2 * r] = hn::MulAdd(factor, left, sums[2 * r]);
        sums[2 * r + 1] = hn::MulAdd(factor, right, sums[2 * r + 1]);
      }
    }
    if (write == Write::add) {
      HWY_UNROLL(16) for (int e = 0; e < 2 * height; ++e) sums[e] += load(c + e * pack);
    }
    HWY_UNROLL(16) for (int e = 0; e < 2 * height; ++e) store(sums[e], c + e * pack);
  }

  static void multiply(int m, int k, Strided<Real> a, const Real* b, Real* c, Write write) {
    static constexpr decltype(&multiply_panel<1>) by_height[]{
        multiply_panel<1>, multiply_panel<2>, multiply_panel<3>, multiply_panel<4>,
        multiply_panel<5>, multiply_panel<6>, multiply_panel<7>, multiply_panel<8>};
    for_panels(m, panel_height, [&](int top, int height) {
      by_height[height - 1](k, {a.first + top * a.down, a.down, a.across}, b, c + top * width,
                            write);
    });
  }

  /// With exp(−2|z|) = 2ᵏ exp(r), and exp(r) = (P + R) / (P − R) by Padé's approximant of degree
  /// (3, 3) or (6, 6), tanh takes one division. It is good to rounding.
  static HWY_INLINE Pack tanh_of(Pack z) {
    const Pack size = hn::Abs(z + z);
    const Pack a = hn::IfThenElse(size > all(40), all(40), size);  // which passes a NaN on
    // The shift rounds to the integer k and leaves it, with the exponent's bias, in the low bits.
    constexpr int mantissa = single ? 23 : 52;
    const Pack shift = all(single ? 0x1.8p23 + 127 : 0x1.8p52 + 1023);
    const Pack shifted = hn::NegMulAdd(a, all(std::numbers::log2e), shift);
    const Pack r = hn::MulSub(shifted - shift, all(-std::numbers::ln2), a);
    const hn::RebindToUnsigned<Tag> bits;
    const Pack two_to_k = hn::BitCast(tag, hn::ShiftLeft<mantissa>(hn::BitCast(bits, shifted)));
    const Pack s = r * r;
    const Pack even = single ? hn::MulAdd(s, all(12), all(120))
                             : hn::MulAdd(hn::MulAdd(s + all(840), s, all(75600)), s, all(665280));
    const Pack odd =
        r * (single ? s + all(60) : hn::MulAdd(hn::MulAdd(s, all(42), all(10080)), s, all(332640)));
    // Grouped so that nothing cancels for a small z, where k = 0.
    const Pack less = all(1) - two_to_k;
    const Pack more = all(1) + two_to_k;
    return hn::CopySign(
        hn::NegMulAdd(odd, more, even * less) / hn::NegMulAdd(odd, less, even * more), z);
  }

  // The other activations are evaluated in double precision.
  static HWY_INLINE lanes::Pack load_wide(const Real* from) {
    const auto numbers = hn::LoadU(hn::Rebind<Real, lanes::Tag>(), from);
    if constexpr (single) {
      return hn::PromoteTo(lanes::tag, numbers);
    } else {
      return numbers;
    }
  }
  static HWY_INLINE void store_wide(lanes::Pack x, Real* to) {
    const hn::Rebind<Real, lanes::Tag> narrow;
    if constexpr (single) {
      hn::StoreU(hn::DemoteTo(narrow, x), narrow, to);
    } else {
      hn::StoreU(x, narrow, to);
    }
  }
  static constexpr int wide_pack = hn::MaxLanes(lanes::tag);

  /// Short loops overlap their iterations better than one long loop does.
  template <Activation F>
  static void activate_by_series(int count, Real* planes, std::size_t plane) {
    const Series coefficients = series();
    HWY_ALIGN double exponentials[lanes::block];
    for (int first = 0; first < count; first += lanes::block, planes += lanes::block) {
      const int part = std::min<int>(lanes::block, count - first);
      for (int k = 0; k < part; k += wide_pack) {
        hn::Store(lanes::exponential_of<F>(load_wide(planes + k), coefficients), lanes::tag,
                  exponentials + k);
      }
      for (int k = 0; k < part; k += wide_pack) {
        const lanes::Pack z = load_wide(planes + k);
        const auto [value, slope] =
            lanes::activate<F>(z, hn::Load(lanes::tag, exponentials + k), coefficients);
        store_wide(value, planes + k);
        if constexpr (planes_of(F) == 1) continue;
        store_wide(slope, planes + plane + k);
        store_wide(
            F == Activation::erf ? lanes::all(-2) * z * slope : hn::NegMulAdd(slope, slope, slope),
            planes + 2 * plane + k);
      }
    }
  }

  static void activate(const UnitForm& form, int count, Real* planes, std::size_t plane) {
    switch (form.activation) {
      case Activation::erf:
        return activate_by_series<Activation::erf>(count, planes, plane);
      case Activation::sigmoid:
        return activate_by_series<Activation::sigmoid>(count, planes, plane);
      case Activation::softplus:
        return activate_by_series<Activation::softplus>(count, planes, plane);
      case Activation::tanh:
        for (int k = 0; k < count; k += pack) store(tanh_of(load(planes + k)), planes + k);
        return;
      case Activation::relu:  // the sign of a zero tells z < 0 from z = 0, where the slope is ½
        for (int k = 0; k < count; k += pack) {
          const Pack z = load(planes + k);
          store(hn::IfThenElse(z < all(0), all(-0.0), z), planes + k);
        }
        return;
      case Activation::formula:
        for (int k = 0; k < count; k += wide_pack) {
          const lanes::PackJet f = lanes::look_up(*form.formula, load_wide(planes + k));
          store_wide(f.value, planes + k);
          store_wide(f.slope, planes + plane + k);
          store_wide(f.curvature, planes + 2 * plane + k);
        }
        return;
      case Activation::linear:
        return;
    }
  }

  static constexpr int group = RidgeKernels<Real>::row_group;

  /// `count` of the outputs, for one group of rows.
  template <int count>
  static HWY_NOINLINE void predict_group(int rows, int outputs, int tiles, const Real* values,
                                         std::size_t stride, const Real* weights, double* sums) {
    Pack parts[group * count];
    HWY_UNROLL(12) for (Pack& part : parts) part = hn::Zero(tag);
    for (int t = 0; t < tiles; ++t, values += stride, weights += outputs * width) {
      HWY_UNROLL(2) for (int i = 0; i < width; i += pack) {
        HWY_UNROLL(4) for (int r = 0; r < group; ++r) {
          const Pack f = load(values + r * width + i);
          HWY_UNROLL(3) for (int c = 0; c < count; ++c) {
            parts[r * count + c] =
                hn::MulAdd(f, load(weights + c * width + i), parts[r * count + c]);
          }
        }
      }
    }
    HWY_UNROLL(12) for (int e = 0; e < group * count; ++e) {
      if (e / count < rows)
        sums[e / count * outputs + e % count] += hn::GetLane(hn::SumOfLanes(tag, parts[e]));
    }
  }

  static void predict(int rows, int outputs, int tiles, const Real* values, std::size_t stride,
                      const Real* weights, double* sums) {
    static constexpr decltype(&predict_group<1>) by_count[]{predict_group<1>, predict_group<2>,
                                                            predict_group<3>};
    for (int row = 0; row < rows; row += group) {
      for_panels(outputs, 3, [&](int first, int count) {
        by_count[count - 1](rows - row, outputs, tiles, values + row * width, stride,
                            weights + first * width, sums + row * outputs + first);
      });
    }
  }

  struct Bent {
    Pack slope;
    Pack bend;
  };

  template <Activation F>
  static HWY_INLINE Bent derivatives_of(Pack f, const Real* kept, std::size_t plane) {
    if constexpr (F == Activation::tanh) {
      const Pack slope = hn::NegMulAdd(f, f, all(1));
      return {slope, all(-2) * f * slope};
    } else if constexpr (F == Activation::sigmoid) {
      const Pack slope = hn::NegMulAdd(f, f, f);
      return {slope, hn::NegMulAdd(all(2), f, all(1)) * slope};
    } else if constexpr (F == Activation::relu) {
      return {hn::IfThenElse(f == all(0), all(0.25) + hn::CopySign(all(0.25), f), all(1)), all(0)};
    } else if constexpr (F == Activation::linear) {
      return {all(1), all(0)};
    } else {
      return {load(kept + plane), load(kept + 2 * plane)};
    }
  }

  template <Activation F, bool one_output, bool curved>
  static HWY_NOINLINE void differentiate_rows(const Derivatives tile) {
    Pack amplitudes[2];
    Pack values[2];
    Pack of_bends[2];
    Pack of_slopes[2];
    for (int j = 0; j < 2; ++j) {
      values[j] = of_bends[j] = of_slopes[j] = all(0);
      amplitudes[j] = one_output ? load(tile.amplitudes + j * pack) : all(0);
    }
    for (int row = 0; row < tile.rows; ++row) {
      const Pack coefficient = hn::Set(tag, one_output ? tile.coefficients[row] : 0);
      HWY_UNROLL(2) for (int j = 0; j < 2; ++j) {
        const int k = row * width + j * pack;
        const Pack value = load(tile.planes + k);
        const Bent f = derivatives_of<F>(value, tile.planes + k, tile.plane);
        const Pack mixed = one_output ? coefficient * amplitudes[j] : load(tile.pulls + k);
        store(mixed * f.slope, tile.pulls + k);
        if constexpr (one_output) values[j] = hn::MulAdd(coefficient, value, values[j]);
        if constexpr (!curved) continue;
        const Pack bend = mixed * f.bend;
        of_bends[j] = hn::MulAdd(hn::Set(tag, tile.bend_weights[row]), bend, of_bends[j]);
        of_slopes[j] = hn::MulAdd(hn::Set(tag, tile.slope_weights[row]), f.slope, of_slopes[j]);
        if (tile.bends != nullptr) store(bend, tile.bends + k);
        if (tile.slopes != nullptr) store(f.slope, tile.slopes + k);
      }
    }
    for (int j = 0, i = 0; j < 2; ++j, i += pack) {
      if constexpr (one_output)
        store(load(tile.amplitude_sums + i) + values[j], tile.amplitude_sums + i);
      if constexpr (curved)
        store(load(tile.traces + i) + of_bends[j] + of_slopes[j], tile.traces + i);
    }
  }

  static void differentiate(Activation activation, const Derivatives& tile) {
    lanes::with_activation(activation, [&](auto f) HWY_ATTR {
      constexpr Activation F = planes_of(f.value) > 1 ? Activation::formula : f.value;
      static constexpr decltype(&differentiate_rows<F, false, false>) loops[2][2]{
          {differentiate_rows<F, false, false>, differentiate_rows<F, false, true>},
          {differentiate_rows<F, true, false>, differentiate_rows<F, true, true>}};
      loops[tile.coefficients != nullptr][tile.traces != nullptr](tile);
    });
  }

  static RidgeKernels<Real> kernels() {
    return {width, convert, multiply, activate, predict, differentiate};
  }
};

RidgeKernels<float> float_kernels() { return Loops<float>::kernels(); }
RidgeKernels<double> double_kernels() { return Loops<double>::kernels(); }

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
RidgeKernels<float> ridge_kernels() {
  return HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
RidgeKernels<double> ridge_kernels() {
  return HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace mirrorflow
#endif
