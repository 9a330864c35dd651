#include "core/simd.hpp"

#include "model/vector_math.hpp"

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

/// The paper's p = 1.5 and its dual p = 3 need only a root and a square.
HWY_INLINE Pack power(Pack x, double exponent) {
  if (exponent == 0.5) return hn::Sqrt(x);
  if (exponent == 2) return x * x;
  return exponential(all(exponent) * logarithm(x));
}

void exp_kernel(std::size_t n, const double* x, double* result) {
  for_packs(n, {x}, {result}, [](const Pack* in, Pack* out) HWY_ATTR { *out = exponential(*in); });
}

void log_kernel(std::size_t n, const double* x, double* result) {
  for_packs(n, {x}, {result}, [](const Pack* in, Pack* out) HWY_ATTR { *out = logarithm(*in); });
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

void signed_power_kernel(std::size_t n, const double* x, double inner, double exponent,
                         double outer, double* result) {
  for_packs(n, {x}, {result}, [=](const Pack* in, Pack* out) HWY_ATTR {
    *out = all(outer) * hn::CopySign(power(all(inner) * hn::Abs(*in), exponent), *in);
  });
}

/// With r the smaller coordinate over the larger one m, the gradient's sizes are
/// m (1 + rᵖ)^(2/p − 1) and that times r^(p − 1). No power can overflow.
void duality_map_kernel(std::size_t n, const double* points, double p, double factor,
                        double* result) {
  for_packs(n, {points, points + n}, {result, result + n}, [=](const Pack* in, Pack* out) HWY_ATTR {
    const auto first_larger = hn::Abs(in[0]) > hn::Abs(in[1]);
    const Pack larger = hn::Abs(hn::IfThenElse(first_larger, in[0], in[1]));
    const Pack smaller = hn::Abs(hn::IfThenElse(first_larger, in[1], in[0]));
    const Pack ratio = smaller / hn::IfThenElse(larger == all(0), all(1), larger);
    const Pack bent = power(ratio, p - 1);
    const Pack major = all(factor) * larger * power(hn::MulAdd(bent, ratio, all(1)), 2 / p - 1);
    const Pack minor = major * bent;
    out[0] = hn::CopySign(hn::IfThenElse(first_larger, major, minor), in[0]);
    out[1] = hn::CopySign(hn::IfThenElse(first_larger, minor, major), in[1]);
  });
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(exp_kernel);
HWY_EXPORT(log_kernel);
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

void duality_map_many(std::size_t n, const double* points, double p, double factor,
                      double* result) {
  HWY_DYNAMIC_DISPATCH(duality_map_kernel)(n, points, p, factor, result);
}

}  // namespace mirrorflow
#endif
