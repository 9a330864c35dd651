#include "core/simd.hpp"

#include "field/ridge_kernels.hpp"

#include "core/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/ridge_kernels.cpp"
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

template <Activation F>
void differentiate_rows(const RidgeTile tile, const TileDerivatives out) {
  HWY_ALIGN double value_sums[widest_tile] = {};
  HWY_ALIGN double trace_sums[widest_tile] = {};
  for (int row = 0; row < tile.rows; ++row) {
    const Pack coefficient = all(out.coefficients[row]);
    const Pack trace_weight = all(out.trace_weights[row]);
    for (int i = 0, k = row * tile.width; i < tile.width; i += pack, k += pack) {
      const Derivatives f = derivatives_at<F>(tile, k);
      hn::StoreU(f.slope, tag, out.slopes + k);
      if (out.bends != nullptr) hn::StoreU(f.bend, tag, out.bends + k);
      if (out.value_sums != nullptr)
        hn::Store(hn::MulAdd(coefficient, f.value, hn::Load(tag, value_sums + i)), tag,
                  value_sums + i);
      if (out.trace_sums != nullptr)
        hn::Store(hn::MulAdd(trace_weight, f.bend, hn::Load(tag, trace_sums + i)), tag,
                  trace_sums + i);
    }
  }
  for (int i = 0; i < tile.width && out.value_sums != nullptr; ++i)
    out.value_sums[i] += value_sums[i];
  for (int i = 0; i < tile.width && out.trace_sums != nullptr; ++i)
    out.trace_sums[i] += trace_sums[i];
}

void activate_kernel(const UnitForm& form, const RidgeTile& tile, const double* weights,
                     double* row_sums) {
  if (form.formula) return look_up_rows(*form.formula, tile, weights, row_sums);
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
