#include "core/simd.hpp"

#include "backend/ridge_kernels.hpp"

#include "core/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/ridge_kernels.cpp"
#include <hwy/foreach_target.h>

#include "model/activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

using namespace lanes;

constexpr int pack = hn::MaxLanes(tag);

/// Whether the first plane keeps f. Otherwise it keeps z.
constexpr bool keeps_value_first(Activation f) {
  return f == Activation::tanh || f == Activation::sigmoid;
}

/// Short loops overlap their iterations better than one long loop does.
template <Activation F>
void activate_rows(const RidgeTile& tile, const double* weights, double* row_sums) {
  const Series coefficients = series();
  const int width = tile.width;
  constexpr int strip = 8;
  HWY_ALIGN double exponentials[strip * widest_tile];
  for (int top = 0; top < tile.rows; top += strip) {
    const int rows = std::min(strip, tile.rows - top);
    double* first = tile.first + top * width;
    for (int k = 0; k < rows * width; k += pack)
      hn::Store(exponential_of<F>(hn::LoadU(tag, first + k), coefficients), tag, exponentials + k);
    for (int row = 0; row < rows; ++row) {
      double* sums = row_sums + (top + row) * widest_vector;
      Pack sum = hn::LoadU(tag, sums);
      for (int i = 0, k = row * width; i < width; i += pack, k += pack) {
        const Activated f =
            activate<F>(hn::LoadU(tag, first + k), hn::Load(tag, exponentials + k), coefficients);
        sum = hn::MulAdd(hn::LoadU(tag, weights + i), f.value, sum);
        if constexpr (keeps_value_first(F)) hn::StoreU(f.value, tag, first + k);
        if constexpr (keeps_slopes(F)) {
          hn::StoreU(f.slope, tag, tile.slopes + top * width + k);
          if (tile.values != nullptr) hn::StoreU(f.value, tag, tile.values + top * width + k);
        }
      }
      hn::StoreU(sum, tag, sums);
    }
  }
}

/// With exp(−2|z|) = 2ᵏ exp(r), and exp(r) = (P + R) / (P − R) by Padé's approximant of degree
/// (6, 6), tanh takes one division and half the work of the series. It is good to rounding.
HWY_INLINE Pack tanh_of(Pack z) {
  const Pack size = hn::Abs(z + z);
  const Pack a = hn::IfThenElse(size > all(40), all(40), size);  // which passes a NaN on
  // As in `decay`.
  const Pack shift = all(0x1.8p52 + 1023);
  const Pack shifted = hn::NegMulAdd(a, all(std::numbers::log2e), shift);
  const Pack r = hn::MulSub(shifted - shift, all(-std::numbers::ln2), a);
  const hn::RebindToUnsigned<Tag> bits;
  const Pack two_to_k = hn::BitCast(tag, hn::ShiftLeft<52>(hn::BitCast(bits, shifted)));
  const Pack s = r * r;
  const Pack even = hn::MulAdd(hn::MulAdd(s + all(840), s, all(75600)), s, all(665280));
  const Pack odd = r * hn::MulAdd(hn::MulAdd(s, all(42), all(10080)), s, all(332640));
  // Grouped so that nothing cancels for a small z, where k = 0.
  const Pack less = all(1) - two_to_k;
  const Pack more = all(1) + two_to_k;
  return hn::CopySign(hn::NegMulAdd(odd, more, even * less) / hn::NegMulAdd(odd, less, even * more),
                      z);
}

void tanh_rows(const RidgeTile tile, const double* weights, double* row_sums) {
  for (int row = 0; row < tile.rows; ++row) {
    double* first = tile.first + row * tile.width;
    Pack sum = hn::LoadU(tag, row_sums + row * widest_vector);
    for (int i = 0; i < tile.width; i += pack) {
      const Pack f = tanh_of(hn::LoadU(tag, first + i));
      sum = hn::MulAdd(hn::LoadU(tag, weights + i), f, sum);
      hn::StoreU(f, tag, first + i);
    }
    hn::StoreU(sum, tag, row_sums + row * widest_vector);
  }
}

/// The first plane keeps f″.
void look_up_rows(const Piecewise& formula, const RidgeTile& tile, const double* weights,
                  double* row_sums) {
  for (int row = 0; row < tile.rows; ++row) {
    Pack sum = hn::LoadU(tag, row_sums + row * widest_vector);
    for (int i = 0, k = row * tile.width; i < tile.width; i += pack, k += pack) {
      const PackJet f = look_up(formula, hn::LoadU(tag, tile.first + k));
      sum = hn::MulAdd(hn::LoadU(tag, weights + i), f.value, sum);
      hn::StoreU(f.curvature, tag, tile.first + k);
      hn::StoreU(f.slope, tag, tile.slopes + k);
      if (tile.values != nullptr) hn::StoreU(f.value, tag, tile.values + k);
    }
    hn::StoreU(sum, tag, row_sums + row * widest_vector);
  }
}

struct Derivatives {
  Pack value;
  Pack slope;
  Pack bend;
};

template <Activation F>
HWY_INLINE Derivatives derivatives_at(const RidgeTile& tile, int k) {
  const Pack first = hn::LoadU(tag, tile.first + k);
  if constexpr (F == Activation::tanh) {
    const Pack slope = hn::NegMulAdd(first, first, all(1));
    return {first, slope, all(-2) * first * slope};
  } else if constexpr (F == Activation::sigmoid) {
    const Pack slope = hn::NegMulAdd(first, first, first);
    return {first, slope, hn::NegMulAdd(all(2), first, all(1)) * slope};
  } else if constexpr (keeps_slopes(F)) {
    const Pack slope = hn::LoadU(tag, tile.slopes + k);
    return {tile.values != nullptr ? hn::LoadU(tag, tile.values + k) : all(0), slope,
            F == Activation::formula ? first
            : F == Activation::erf   ? all(-2) * first * slope
                                     : hn::NegMulAdd(slope, slope, slope)};
  } else {
    const Activated f = activate<F>(first, all(0), Series());
    return {f.value, f.slope, all(0)};
  }
}

/// Some packs of points, down all the rows, with their sums in registers.
template <Activation F, bool with_bends>
HWY_INLINE void differentiate_columns(const RidgeTile& tile, const TileDerivatives& out,
                                      int first) {
  constexpr int packs = std::clamp(widest_vector / pack, 1, 2);
  Pack values[packs];
  Pack traces[packs];
  for (int j = 0; j < packs; ++j) values[j] = traces[j] = all(0);
  for (int row = 0; row < tile.rows; ++row) {
    HWY_UNROLL(2)
    for (int j = 0; j < packs; ++j) {
      const int k = row * tile.width + first + j * pack;
      const Derivatives f = derivatives_at<F>(tile, k);
      hn::StoreU(f.slope, tag, out.slopes + k);
      if constexpr (with_bends) hn::StoreU(f.bend, tag, out.bends + k);
      values[j] = hn::MulAdd(all(out.coefficients[row]), f.value, values[j]);
      traces[j] = hn::MulAdd(all(out.trace_weights[row]), f.bend, traces[j]);
    }
  }
  const auto add = [](Pack part, double* sums, int i) HWY_ATTR {
    if (sums != nullptr) hn::StoreU(hn::LoadU(tag, sums + i) + part, tag, sums + i);
  };
  for (int j = 0; j < packs; ++j) {
    add(values[j], out.value_sums, first + j * pack);
    add(traces[j], out.trace_sums, first + j * pack);
  }
}

template <Activation F>
void differentiate_rows(const RidgeTile tile, const TileDerivatives out) {
  for (int first = 0; first < tile.width; first += std::min(widest_vector, 2 * pack)) {
    if (out.bends != nullptr) {
      differentiate_columns<F, true>(tile, out, first);
    } else {
      differentiate_columns<F, false>(tile, out, first);
    }
  }
}

void activate_kernel(const UnitForm& form, const RidgeTile& tile, const double* weights,
                     double* row_sums) {
  if (form.formula) return look_up_rows(*form.formula, tile, weights, row_sums);
  if (form.activation == Activation::tanh) return tanh_rows(tile, weights, row_sums);
  with_activation(form.activation,
                  [&](auto f) HWY_ATTR { activate_rows<f.value>(tile, weights, row_sums); });
}

void differentiate_kernel(const UnitForm& form, const RidgeTile& tile, const TileDerivatives& out) {
  with_activation(form.activation,
                  [&](auto f) HWY_ATTR { differentiate_rows<f.value>(tile, out); });
}

void squares_kernel(int rows, int width, const double* coefficients, const double* bends,
                    const double* z, double* sums) {
  for (int i = 0; i < width; i += pack) {
    Pack sum = hn::LoadU(tag, sums + i);
    for (int row = 0, k = i; row < rows; ++row, k += width) {
      const Pack along = hn::LoadU(tag, z + k);
      sum = hn::MulAdd(all(coefficients[row]) * hn::LoadU(tag, bends + k), along * along, sum);
    }
    hn::StoreU(sum, tag, sums + i);
  }
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(activate_kernel);
HWY_EXPORT(differentiate_kernel);
HWY_EXPORT(squares_kernel);

void activate_tile(const UnitForm& form, const RidgeTile& tile, const double* weights,
                   double* row_sums) {
  HWY_DYNAMIC_DISPATCH(activate_kernel)(form, tile, weights, row_sums);
}

void differentiate_tile(const UnitForm& form, const RidgeTile& tile, const TileDerivatives& out) {
  HWY_DYNAMIC_DISPATCH(differentiate_kernel)(form, tile, out);
}

void add_weighted_squares(int rows, int width, const double* coefficients, const double* bends,
                          const double* z, double* sums) {
  HWY_DYNAMIC_DISPATCH(squares_kernel)(rows, width, coefficients, bends, z, sums);
}

}  // namespace mirrorflow
#endif
