#include "core/simd.hpp"

#include "backend/ridge_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/ridge_kernels.cpp"
#include <hwy/cache_control.h>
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

  static void to_tiles(std::size_t count, const double* HWY_RESTRICT from, Real* HWY_RESTRICT row,
                       std::size_t stride) {
    for (; count >= width; count -= width, from += width, row += stride) {
      for (int k = 0; k < width; ++k) row[k] = static_cast<Real>(from[k]);
    }
    for (std::size_t k = 0; k < width && count > 0; ++k)
      row[k] = k < count ? static_cast<Real>(from[k]) : 0;
  }

  static void from_tiles(std::size_t count, double factor, const Real* HWY_RESTRICT row,
                         std::size_t stride, double* HWY_RESTRICT sums) {
    for (; count >= width; count -= width, sums += width, row += stride) {
      for (int k = 0; k < width; ++k) sums[k] += factor * row[k];
    }
    for (std::size_t k = 0; k < count; ++k) sums[k] += factor * row[k];
  }

  template <int height>
  static HWY_NOINLINE void multiply_panel(int k, const Strided<Real>& left_factor, const Real* b,
                                          Real* c, Write write, const Real* upcoming,
                                          std::size_t pace) {
    Pack sums[2 * height];
    HWY_UNROLL(16) for (int e = 0; e < 2 * height; ++e) sums[e] = hn::Zero(tag);
    auto [a, down, across] = left_factor;
    for (int p = 0; p < k; ++p, a += across, b += width, upcoming += pace) {
      hwy::Prefetch(upcoming);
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

  static void multiply(int m, int k, Strided<Real> a, const Real* b, Real* c, Write write,
                       std::span<const Real> upcoming) {
    static constexpr decltype(&multiply_panel<1>) by_height[]{
        multiply_panel<1>, multiply_panel<2>, multiply_panel<3>, multiply_panel<4>,
        multiply_panel<5>, multiply_panel<6>, multiply_panel<7>, multiply_panel<8>};
    const std::size_t turns = std::max((m + panel_height - 1) / panel_height * k, 1);
    const std::size_t pace = std::min(upcoming.size() / turns, 64 / sizeof(Real));
    const Real* ahead = upcoming.empty() ? b : upcoming.data();
    for_panels(m, panel_height, [&](int top, int height) {
      by_height[height - 1](k, {a.first + top * a.down, a.down, a.across}, b, c + top * width,
                            write, ahead, pace);
      ahead += pace * k;
    });
  }

  /// Σ c[k] xᵏ.
  template <std::size_t terms>
  static HWY_INLINE Pack horner(Pack x, const double (&c)[terms]) {
    Pack sum = all(c[terms - 1]);
    HWY_UNROLL(8)
    for (std::size_t k = terms - 1; k > 0; --k) sum = hn::MulAdd(sum, x, all(c[k - 1]));
    return sum;
  }

  /// z P(z²) / Q(z²), and ±1 beyond the reach. It passes a NaN on.
  template <std::size_t above, std::size_t below>
  static HWY_INLINE Pack odd_ratio(Pack z, double reach, const double (&p)[above],
                                   const double (&q)[below]) {
    const Pack s = z * z;
    return hn::IfThenElse(s > all(reach * reach), hn::CopySign(all(1), z),
                          z * horner(s, p) / horner(s, q));
  }

  /// exp(−a) for a ≥ 0 in single precision. It is zero beyond a = 40, so that products of it stay
  /// clear of the subnormal numbers.
  static HWY_INLINE Pack decay_of(Pack a) {
    const Pack shift = all(0x1.8p23 + 127);
    const Pack shifted = hn::NegMulAdd(a, all(std::numbers::log2e), shift);
    const Pack r = hn::MulSub(shifted - shift, all(-std::numbers::ln2), a);
    const hn::RebindToUnsigned<Tag> bits;
    const Pack two_to_k = hn::BitCast(tag, hn::ShiftLeft<23>(hn::BitCast(bits, shifted)));
    const Pack reduced = horner(r, {1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720});
    return hn::IfThenZeroElse(a > all(40), reduced * two_to_k);
  }

  /// In single precision. The ratios minimise the largest relative error, which is below 3e-8.
  template <Activation F>
  static void activate_in_single(int count, Real* planes, std::size_t plane) {
    for (Real* at = planes; at < planes + count; at += pack) {
      const Pack z = load(at);
      if constexpr (F == Activation::tanh) {
        store(odd_ratio(z, 8.7, {1, 0.13403215, 0.00352193852, 2.10437582e-05, 1.39620772e-08},
                        {1, 0.467365396, 0.0259772247, 0.000332875662, 8.02389272e-07}),
              at);
      } else if constexpr (F == Activation::erf) {
        const Pack slope = all(2 * std::numbers::inv_sqrtpi) * decay_of(z * z);
        store(odd_ratio(z, 3.9,
                        {1.12837917, 0.189160444, 0.0526018175, 0.00371657828, 0.000284564222,
                         2.07040955e-06},
                        {1, 0.500972049, 0.113610129, 0.0148710529, 0.0011520608, 3.82844137e-05}),
              at);
        store(slope, at + plane);
        store(all(-2) * z * slope, at + 2 * plane);
      } else {
        const Pack e = decay_of(hn::Abs(z));
        const Pack r = all(1) / (all(1) + e);
        const Pack sigmoid = hn::IfThenElse(z < all(0), e * r, r);
        if constexpr (F == Activation::sigmoid) {
          store(sigmoid, at);
          continue;
        }
        // log(1 + e) = 2 artanh(u), where u = e / (2 + e) is at most a third.
        const Pack u = e / (all(2) + e);
        const Pack series =
            horner(u * u, {2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13});
        store(hn::MulAdd(u, series, hn::IfThenZeroElse(z < all(0), z)), at);
        store(sigmoid, at + plane);
        store(e * r * r, at + 2 * plane);
      }
    }
  }

  /// With exp(−2|z|) = 2ᵏ exp(r), and exp(r) = (P + R) / (P − R) by Padé's approximant of degree
  /// (6, 6), tanh takes one division. It is good to double precision.
  static HWY_INLINE Pack tanh_of(Pack z) {
    const Pack size = hn::Abs(z + z);
    const Pack a = hn::IfThenElse(size > all(40), all(40), size);  // which passes a NaN on
    // The shift rounds to the integer k and leaves it, with the exponent's bias, in the low bits.
    const Pack shift = all(0x1.8p52 + 1023);
    const Pack shifted = hn::NegMulAdd(a, all(std::numbers::log2e), shift);
    const Pack r = hn::MulSub(shifted - shift, all(-std::numbers::ln2), a);
    const hn::RebindToUnsigned<Tag> bits;
    const Pack two_to_k = hn::BitCast(tag, hn::ShiftLeft<52>(hn::BitCast(bits, shifted)));
    const Pack s = r * r;
    const Pack even = hn::MulAdd(hn::MulAdd(s + all(840), s, all(75600)), s, all(665280));
    const Pack odd = r * horner(s, {332640, 10080, 42});
    // Grouped so that nothing cancels for a small z, where k = 0.
    const Pack less = all(1) - two_to_k;
    const Pack more = all(1) + two_to_k;
    return hn::CopySign(
        hn::NegMulAdd(odd, more, even * less) / hn::NegMulAdd(odd, less, even * more), z);
  }

  // A formula's table is in double precision.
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

  template <Activation F>
  static void activate_smooth(int count, Real* planes, std::size_t plane) {
    if constexpr (single) {
      activate_in_single<F>(count, planes, plane);
    } else if constexpr (F == Activation::tanh) {
      for (int k = 0; k < count; k += pack) store(tanh_of(load(planes + k)), planes + k);
    } else {
      activate_by_series<F>(count, planes, plane);
    }
  }

  static void activate(const UnitForm& form, int count, Real* planes, std::size_t plane) {
    switch (form.activation) {
      case Activation::erf:
        return activate_smooth<Activation::erf>(count, planes, plane);
      case Activation::sigmoid:
        return activate_smooth<Activation::sigmoid>(count, planes, plane);
      case Activation::softplus:
        return activate_smooth<Activation::softplus>(count, planes, plane);
      case Activation::tanh:
        return activate_smooth<Activation::tanh>(count, planes, plane);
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

  static void add_traces(int rows, Real factor, const Real* along_w, const Real* along_a,
                         const Real* bends, const Real* slopes, Real* traces) {
    for (int i = 0; i < width; i += pack) {
      Pack sum = all(0);
      for (int k = i; k < rows * width; k += width) {
        const Pack mixed = all(2) * load(slopes + k) * load(along_a + k);
        sum = hn::MulAdd(load(along_w + k), hn::MulAdd(load(bends + k), load(along_w + k), mixed),
                         sum);
      }
      store(hn::MulAdd(all(factor), sum, load(traces + i)), traces + i);
    }
  }

  static RidgeKernels<Real> kernels() {
    return {width,    convert, to_tiles,      from_tiles, multiply,
            activate, predict, differentiate, add_traces};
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
