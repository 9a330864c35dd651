// Functions of whole arrays, on the widest vectors that the processor has. A result does not depend
// on its position in the array. The output may be the input itself.
#pragma once

#include <cstddef>

namespace mirrorflow {

/// Results that would be subnormal are zero.
void exp_many(std::size_t n, const double* x, double* result);

void log_many(std::size_t n, const double* x, double* result);

/// Infinite from |x| = 709 on.
void sinh_many(std::size_t n, const double* x, double* result);

void asinh_many(std::size_t n, const double* x, double* result);

/// For |x| < 39,000.
void sincos_many(std::size_t n, const double* x, double* sines, double* cosines);

/// Box–Muller: two independent standard normal numbers from each pair of uniform ones in (0, 1).
void normal_many(std::size_t n, const double* uniforms_1, const double* uniforms_2,
                 double* normals_1, double* normals_2);

/// outer · sign(x) |inner · x|^exponent, for a positive exponent and a positive `inner`.
void signed_power_many(std::size_t n, const double* x, double inner, double exponent, double outer,
                       double* result);

/// factor · ∇(½‖x‖ₚ²) at n points of `size` coordinates, stored one coordinate after the other.
void duality_map_many(std::size_t n, std::size_t size, const double* points, double p,
                      double factor, double* result);

}  // namespace mirrorflow
