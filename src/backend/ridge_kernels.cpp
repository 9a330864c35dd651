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

  template <bool derivatives>
  static HWY_INLINE void keep(const lanes::Activated<Pack>& f, Real* first, std::size_t plane) {
    store(f.value, first);
    if constexpr (!derivatives) return;
    store(f.slope, first + plane);
    store(f.bend, first + 2 * plane);
  }

  /// Short loops overlap their iterations better than one long loop does.
  template <Activation F, bool derivatives>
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
        const auto f = lanes::activate<F>(load_wide(planes + k),
                                          hn::Load(lanes::tag, exponentials + k), coefficients);
        keep<derivatives>(f, planes + k, plane);
      }
    }
  }

  template <Activation F, bool derivatives = planes_of(F) == 3>
  static void activate_smooth(int count, Real* planes, std::size_t plane) {
    if (derivatives && plane == 0) return activate_smooth<F, false>(count, planes, plane);
    if constexpr (single) {
      for (int k = 0; k < count; k += pack)
        keep<derivatives>(lanes::activate_in_single<F>(load(planes + k)), planes + k, plane);
    } else if constexpr (F == Activation::tanh) {
      for (int k = 0; k < count; k += pack) store(lanes::tanh_of(load(planes + k)), planes + k);
    } else {
      activate_by_series<F, derivatives>(count, planes, plane);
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
          if (plane == 0) continue;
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

  template <Activation F>
  static HWY_INLINE lanes::Activated<Pack> derivatives_of(Pack f, const Real* kept,
                                                          std::size_t plane) {
    if constexpr (F == Activation::tanh || F == Activation::sigmoid) {
      return lanes::from_value<F>(f);
    } else if constexpr (F == Activation::relu) {
      return {f, hn::IfThenElse(f == all(0), all(0.25) + hn::CopySign(all(0.25), f), all(1)),
              all(0)};
    } else if constexpr (F == Activation::linear) {
      return {f, all(1), all(0)};
    } else {
      return {f, load(kept + plane), load(kept + 2 * plane)};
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
        const auto f = derivatives_of<F>(value, tile.planes + k, tile.plane);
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
