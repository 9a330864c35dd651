#include "core/simd.hpp"

#include "model/vector_math.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/vector_math.cpp"
#include <hwy/foreach_target.h>

#include "model/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

using namespace lanes;

constexpr double infinity = std::numeric_limits<double>::infinity();

// Highway's Exp and Log cover finite arguments in range. These two add the rest.
HWY_INLINE Pack exponential(Pack x) {
  const Pack inside = hn::Exp(tag, hn::Min(hn::Max(x, all(-708)), all(710)));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenZeroElse(x < all(-708), inside));
}

HWY_INLINE Pack logarithm(Pack x) {
  const Pack inside = hn::IfThenElse(x == all(infinity), x, hn::Log(tag, x));
  const Pack outside = hn::IfThenElse(x == all(0), all(-infinity), hn::NaN(tag));
  return hn::IfThenElse(x > all(0), inside, outside);
}

void exp_kernel(std::size_t n, const double* x, double* result) {
  for_packs(n, {x}, {result}, [](const Pack* in, Pack* out) HWY_ATTR { *out = exponential(*in); });
}

void log_kernel(std::size_t n, const double* x, double* result) {
  for_packs(n, {x}, {result}, [](const Pack* in, Pack* out) HWY_ATTR { *out = logarithm(*in); });
}

void sinh_kernel(std::size_t n, const double* x, double* result) {
  for_packs(n, {x}, {result}, [](const Pack* in, Pack* out) HWY_ATTR {
    *out = hn::IfThenElse(hn::Abs(*in) < all(709), hn::Sinh(tag, *in), *in * all(infinity));
  });
}

void asinh_kernel(std::size_t n, const double* x, double* result) {
  for_packs(n, {x}, {result}, [](const Pack* in, Pack* out) HWY_ATTR {
    *out = hn::IfThenElse(hn::Abs(*in) < all(infinity), hn::Asinh(tag, *in), *in);
  });
}

void sincos_kernel(std::size_t n, const double* x, double* sines, double* cosines) {
  for_packs(n, {x}, {sines, cosines}, [](const Pack* in, Pack* out) HWY_ATTR {
    out[0] = hn::Sin(tag, *in);
    out[1] = hn::Cos(tag, *in);
  });
}

void normal_kernel(std::size_t n, const double* uniforms_1, const double* uniforms_2,
                   double* normals_1, double* normals_2) {
  for_packs(n, {uniforms_1, uniforms_2}, {normals_1, normals_2},
            [](const Pack* in, Pack* out) HWY_ATTR {
              const Pack radius = hn::Sqrt(all(-2) * hn::Log(tag, in[0]));
              const Pack angle = all(2 * std::numbers::pi) * in[1];
              out[0] = radius * hn::Cos(tag, angle);
              out[1] = radius * hn::Sin(tag, angle);
            });
}

/// x ≥ 0 to a power, in place. Short loops overlap their iterations better than one long loop does.
void to_power(std::size_t n, double* x, double exponent) {
  // The paper's p = 1.5 and its dual p = 3 need only a root and a square.
  if (exponent == 0.5) {
    for_packs(n, {x}, {x}, [](const Pack* in, Pack* out) HWY_ATTR { *out = hn::Sqrt(*in); });
  } else if (exponent == 2) {
    for (std::size_t k = 0; k < n; ++k) x[k] *= x[k];
  } else {
    log_kernel(n, x, x);
    for (std::size_t k = 0; k < n; ++k) x[k] *= exponent;
    exp_kernel(n, x, x);
  }
}

void signed_power_kernel(std::size_t n, const double* x, double inner, double exponent,
                         double outer, double* result) {
  double sizes[block];
  for (std::size_t start = 0; start < n; start += block) {
    const std::size_t count = std::min(block, n - start);
    for (std::size_t k = 0; k < count; ++k) sizes[k] = inner * std::abs(x[start + k]);
    to_power(count, sizes, exponent);
    for (std::size_t k = 0; k < count; ++k) {
      result[start + k] = outer * std::copysign(sizes[k], x[start + k]);
    }
  }
}

/// Two coordinates need only one power between them. With r the smaller coordinate over the larger
/// one m, the gradient's sizes are m (1 + rᵖ)^(2/p − 1) and that times r^(p − 1). No power can
/// overflow.
void duality_map_of_pairs(std::size_t n, const double* points, double p, double factor,
                          double* result) {
  double bent[block];
  double stretch[block];
  for (std::size_t start = 0; start < n; start += block) {
    const std::size_t count = std::min(block, n - start);
    const double* x = points + start;
    for_packs(count, {x, x + n}, {bent, stretch}, [](const Pack* in, Pack* out) HWY_ATTR {
      const Pack larger = hn::Max(hn::Abs(in[0]), hn::Abs(in[1]));
      const Pack smaller = hn::Min(hn::Abs(in[0]), hn::Abs(in[1]));
      out[0] = out[1] = smaller / hn::IfThenElse(larger == all(0), all(1), larger);
    });
    to_power(count, bent, p - 1);
    for (std::size_t k = 0; k < count; ++k) stretch[k] = 1 + stretch[k] * bent[k];
    to_power(count, stretch, 2 / p - 1);
    for_packs(count, {x, x + n, bent, stretch}, {result + start, result + n + start},
              [factor](const Pack* in, Pack* out) HWY_ATTR {
                const auto first_larger = hn::Abs(in[0]) > hn::Abs(in[1]);
                const Pack major = all(factor) * hn::IfThenElse(first_larger, in[0], in[1]) * in[3];
                const Pack minor = major * in[2];
                out[0] = hn::CopySign(hn::IfThenElse(first_larger, major, minor), in[0]);
                out[1] = hn::CopySign(hn::IfThenElse(first_larger, minor, major), in[1]);
              });
  }
}

/// With r = |x| / m for the largest coordinate m, the sizes are m (Σ rᵖ)^(2/p − 1) r^(p − 1).
void duality_map_kernel(std::size_t n, std::size_t size, const double* points, double p,
                        double factor, double* result) {
  if (size == 2) return duality_map_of_pairs(n, points, p, factor, result);
  double largest[block];
  double bent[block];
  double stretch[block];
  for (std::size_t start = 0; start < n; start += block) {
    const std::size_t count = std::min(block, n - start);
    std::fill_n(largest, count, std::numeric_limits<double>::min());
    std::fill_n(stretch, count, 0.0);
    for (std::size_t d = 0; d < size; ++d) {
      const double* x = points + d * n + start;
      for (std::size_t k = 0; k < count; ++k) largest[k] = std::max(largest[k], std::abs(x[k]));
    }
    for (std::size_t d = 0; d < size; ++d) {
      const double* x = points + d * n + start;
      for (std::size_t k = 0; k < count; ++k) bent[k] = std::abs(x[k]) / largest[k];
      to_power(count, bent, p - 1);
      for (std::size_t k = 0; k < count; ++k) {
        stretch[k] += bent[k] * std::abs(x[k]);
        result[d * n + start + k] = std::copysign(bent[k], x[k]);
      }
    }
    // The sum is at least 1, except at the origin.
    for (std::size_t k = 0; k < count; ++k) stretch[k] = std::max(stretch[k] / largest[k], 1.0);
    to_power(count, stretch, 2 / p - 1);
    for (std::size_t k = 0; k < count; ++k) stretch[k] *= factor * largest[k];
    for (std::size_t d = 0; d < size; ++d) {
      for (std::size_t k = 0; k < count; ++k) result[d * n + start + k] *= stretch[k];
    }
  }
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(exp_kernel);
HWY_EXPORT(log_kernel);
HWY_EXPORT(sinh_kernel);
HWY_EXPORT(asinh_kernel);
HWY_EXPORT(sincos_kernel);
HWY_EXPORT(normal_kernel);
HWY_EXPORT(signed_power_kernel);
HWY_EXPORT(duality_map_kernel);

void exp_many(std::size_t n, const double* x, double* result) {
  HWY_DYNAMIC_DISPATCH(exp_kernel)(n, x, result);
}

void log_many(std::size_t n, const double* x, double* result) {
  HWY_DYNAMIC_DISPATCH(log_kernel)(n, x, result);
}

void sinh_many(std::size_t n, const double* x, double* result) {
  HWY_DYNAMIC_DISPATCH(sinh_kernel)(n, x, result);
}

void asinh_many(std::size_t n, const double* x, double* result) {
  HWY_DYNAMIC_DISPATCH(asinh_kernel)(n, x, result);
}

void sincos_many(std::size_t n, const double* x, double* sines, double* cosines) {
  HWY_DYNAMIC_DISPATCH(sincos_kernel)(n, x, sines, cosines);
}

void normal_many(std::size_t n, const double* uniforms_1, const double* uniforms_2,
                 double* normals_1, double* normals_2) {
  HWY_DYNAMIC_DISPATCH(normal_kernel)(n, uniforms_1, uniforms_2, normals_1, normals_2);
}

void signed_power_many(std::size_t n, const double* x, double inner, double exponent, double outer,
                       double* result) {
  HWY_DYNAMIC_DISPATCH(signed_power_kernel)(n, x, inner, exponent, outer, result);
}

void duality_map_many(std::size_t n, std::size_t size, const double* points, double p,
                      double factor, double* result) {
  HWY_DYNAMIC_DISPATCH(duality_map_kernel)(n, size, points, p, factor, result);
}

}  // namespace mirrorflow
#endif
