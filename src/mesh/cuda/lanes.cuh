// The card as one more of Highway's targets, on which a `Real` is one number. A .cu file includes
// this ahead of the formulas. mesh/lanes-inl.hpp says what each name means.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/cuda/runtime.cuh"
#include "mesh/cell_array.hpp"

#define MIRRORFLOW_ON_CARD
#define MIRRORFLOW_BODY __device__
#define MIRRORFLOW_INLINED
#define HWY_NAMESPACE cuda::cells
#define HWY_BEFORE_NAMESPACE() static_assert(true)
#define HWY_AFTER_NAMESPACE() static_assert(true)
#define HWY_INLINE __device__ __forceinline__
#define HWY_LIKELY(condition) (condition)

namespace mirrorflow::cuda::cells {

struct Tag {};
using Real = double;
constexpr int lanes = 1;

// NOLINTBEGIN(readability-identifier-naming): these are Highway's names.
namespace hn {
// As on x86, and cheaper than fmax, which must look for NaN.
HWY_INLINE Real Max(Real a, Real b) { return a > b ? a : b; }
HWY_INLINE Real Min(Real a, Real b) { return a < b ? a : b; }
HWY_INLINE Real Abs(Real a) { return fabs(a); }
HWY_INLINE Real Neg(Real a) { return -a; }
HWY_INLINE Real MulAdd(Real a, Real b, Real c) { return fma(a, b, c); }
HWY_INLINE Real MulSub(Real a, Real b, Real c) { return fma(a, b, -c); }
HWY_INLINE Real NegMulAdd(Real a, Real b, Real c) { return fma(-a, b, c); }
HWY_INLINE Real Exp(Tag /*tag*/, Real a) { return exp(a); }
HWY_INLINE Real IfThenElse(bool mask, Real yes, Real no) { return mask ? yes : no; }
HWY_INLINE Real IfThenElseZero(bool mask, Real yes) { return mask ? yes : 0; }
HWY_INLINE Real IfThenZeroElse(bool mask, Real no) { return mask ? 0 : no; }
HWY_INLINE bool And(bool a, bool b) { return a && b; }
HWY_INLINE bool Or(bool a, bool b) { return a || b; }
HWY_INLINE bool AllTrue(Tag /*tag*/, bool mask) { return mask; }
HWY_INLINE bool AllFalse(Tag /*tag*/, bool mask) { return !mask; }
HWY_INLINE Real Log(Tag /*tag*/, Real a) { return log(a); }
}  // namespace hn
// NOLINTEND(readability-identifier-naming)

HWY_INLINE Real all(double value) { return value; }
HWY_INLINE Real load(const double* from) { return *from; }
HWY_INLINE void store(double* to, Real value) { *to = value; }
HWY_INLINE void prefetch([[maybe_unused]] const double* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}
HWY_INLINE Real within(int /*left*/, Real value, Real /*fill*/ = 0) { return value; }

HWY_INLINE Real split_exponent(Real x, Real& exponent) {
  constexpr std::uint64_t root_half = 0x3FE6A09E667F3BCD;
  std::uint64_t bits = 0;
  memcpy(&bits, &x, sizeof x);
  bits += 0x3FF0000000000000 - root_half;
  exponent = static_cast<int>(bits >> 52) - 1023;
  bits = (bits & ((1ULL << 52) - 1)) + root_half;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/// Neighbouring threads get neighbouring cells of a row.
HWY_INLINE Index cell_at(const Block& block, std::size_t place) {
  const auto row = static_cast<unsigned>(place / block.count[0]);
  return block.first + Index{static_cast<int>(place - std::size_t{row} * block.count[0]),
                             static_cast<int>(row % block.count[1]),
                             static_cast<int>(row / block.count[1])};
}

template <class Body>
void for_each_cell(const Block& block, const Body& body) {
  cuda::for_each(block.size(), [=] __device__(std::size_t place) { body(cell_at(block, place)); });
}

template <class Body>
void for_each_real(const Block& block, const Body& body) {
  cuda::for_each(block.size(),
                 [=] __device__(std::size_t place) { body(cell_at(block, place), 1); });
}

template <int sums, int maxima = 0>
using Sums = Totals<sums, maxima>;

/// Calls body(cell, 1, totals) for each cell.
template <class Result, class Body>
Result reduce_cells(const Block& block, const Body& body) {
  return reduce<Result>(1, block.size(), [=] __device__(int, std::size_t place, Result& mine) {
    body(cell_at(block, place), 1, mine);
  })[0];
}

template <int sums, int maxima = 0, class Body>
std::array<double, sums + maxima> sum_over(const Block& block, const Body& body) {
  return std::to_array(reduce_cells<Sums<sums, maxima>>(block, body).values);
}

}  // namespace mirrorflow::cuda::cells
