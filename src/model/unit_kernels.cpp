#include "core/simd.hpp"

#include "model/unit_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/unit_kernels.cpp"
#include <hwy/foreach_target.h>

#include "model/activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

using namespace lanes;

/// `count` points of a batch, whose coordinates are `stride` apart.
struct Part {
  std::size_t count;
  std::size_t stride;
  const double* thetas;
  double* values;
  double* slopes;
  std::size_t output;
  bool factored;
};

/// Multiplies the values and the `factors` by the amplitude and the scale. The slope along the
/// amplitude is the value without it.
HWY_INLINE void amplify(const UnitForm& form, const Part& part, double* HWY_RESTRICT factors) {
  double* HWY_RESTRICT values = part.values;
  if (form.scale != 1) {
    for (std::size_t k = 0; k < part.count; ++k) {
      values[k] *= form.scale;
      factors[k] *= form.scale;
    }
  }
  if (!form.amplitude) return;
  for (std::size_t c = 0; c < form.outputs && part.slopes != nullptr; ++c) {
    double* slopes = part.slopes + ((part.factored ? 1 : form.weights()) + c) * part.stride;
    if (c == part.output) {
      std::copy_n(values, part.count, slopes);
    } else {
      std::fill_n(slopes, part.count, 0.0);
    }
  }
  const double* HWY_RESTRICT amplitudes =
      part.thetas + (form.weights() + part.output) * part.stride;
  for (std::size_t k = 0; k < part.count; ++k) {
    values[k] *= amplitudes[k];
    factors[k] *= amplitudes[k];
  }
}

/// Short loops overlap their iterations better than one long loop does.
template <Activation F>
void ridges(const UnitForm& form, const double* x, const Part& part) {
  const Series& coefficients = series();
  const std::size_t count = part.count;
  const std::size_t weights = form.weights();
  const auto input = [&](std::size_t d) { return d < form.inputs ? x[d] : 1; };
  HWY_ALIGN double z[block];
  HWY_ALIGN double factors[block];
  // Not fused, so that w·x is exactly zero wherever its terms cancel by symmetry. The last term
  // is added along with the exponential.
  const double* sums = part.thetas;
  double sums_factor = weights > 1 ? x[0] : 0;
  for (std::size_t d = 1; d + 1 < weights; ++d, sums = z, sums_factor = 1) {
    const double* w = part.thetas + d * part.stride;
    for (std::size_t k = 0; k < count; ++k) z[k] = sums[k] * sums_factor + w[k] * x[d];
  }
  const double last = input(weights - 1);
  for_packs(count, {sums, part.thetas + (weights - 1) * part.stride}, {z, factors},
            [&, sums_factor, last](const Pack* in, Pack* out) HWY_ATTR {
              out[0] = in[0] * all(sums_factor) + in[1] * all(last);
              out[1] = exponential_of<F>(out[0], coefficients);
            });
  for_packs(count, {z, factors}, {part.values, factors}, [&](const Pack* in, Pack* out) HWY_ATTR {
    const auto f = [&]() HWY_ATTR {
      if constexpr (F == Activation::formula) {
        return look_up(*form.formula, in[0]);
      } else {
        return activate<F>(in[0], in[1], coefficients);
      }
    }();
    out[0] = f.value;
    out[1] = f.slope;
  });
  amplify(form, part, factors);
  for (std::size_t d = 0; d < (part.factored ? 1 : weights) && part.slopes != nullptr; ++d) {
    const double along = part.factored ? 1 : input(d);
    double* HWY_RESTRICT slopes = part.slopes + d * part.stride;
    for (std::size_t k = 0; k < count; ++k) slopes[k] = factors[k] * along;
  }
}

void bumps(const UnitForm& form, double width, const double* x, const Part& part) {
  const Series& coefficients = series();
  const double precision = 1 / (width * width);
  HWY_ALIGN double factors[block];
  std::fill_n(factors, part.count, 0.0);
  for (std::size_t d = 0; d < form.inputs; ++d) {
    const double* c = part.thetas + d * part.stride;
    for (std::size_t k = 0; k < part.count; ++k) factors[k] += (x[d] - c[k]) * (x[d] - c[k]);
  }
  for_packs(part.count, {factors}, {part.values, factors},
            [&, precision](const Pack* in, Pack* out)
                HWY_ATTR { out[0] = out[1] = decay(all(precision / 2) * *in, coefficients); });
  amplify(form, part, factors);
  for (std::size_t d = 0; d < form.inputs && part.slopes != nullptr; ++d) {
    const double along = x[d];
    const double* HWY_RESTRICT c = part.thetas + d * part.stride;
    double* HWY_RESTRICT slopes = part.slopes + d * part.stride;
    for (std::size_t k = 0; k < part.count; ++k) {
      slopes[k] = precision * (along - c[k]) * factors[k];
    }
  }
}

void units_kernel(const UnitForm& form, const double* x, const UnitBatch& batch) {
  for (std::size_t start = 0; start < batch.n; start += block) {
    const Part part{std::min(block, batch.n - start),
                    batch.n,
                    batch.thetas + start,
                    batch.values + start,
                    batch.slopes != nullptr ? batch.slopes + start : nullptr,
                    batch.output,
                    batch.factored};
    if (form.width) {
      bumps(form, *form.width, x, part);
    } else {
      with_activation(form.activation, [&](auto f) HWY_ATTR { ridges<f.value>(form, x, part); });
    }
  }
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(units_kernel);

void evaluate_units(const UnitForm& form, const double* x, const UnitBatch& batch) {
  HWY_DYNAMIC_DISPATCH(units_kernel)(form, x, batch);
}

}  // namespace mirrorflow
#endif
