// The type `Real` in which the mesh's formulas are written, and the loops that apply them. Highway
// includes this once for each instruction set, and a `Real` is then a vector of cells. The card is
// one more target, with one cell for each thread: mesh/cuda/lanes.cuh replaces the first part.
#if defined(MIRRORFLOW_MESH_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef MIRRORFLOW_MESH_LANES_INL
#undef MIRRORFLOW_MESH_LANES_INL
#else
#define MIRRORFLOW_MESH_LANES_INL
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "mesh/cell_array.hpp"

#ifndef MIRRORFLOW_ON_CARD
#include <hwy/cache_control.h>
#include <hwy/highway.h>

/// Marks the lambda that a loop is given, which must capture by value.
#define MIRRORFLOW_BODY
/// Marks a lambda within a formula. The loops over directions and corners must vanish.
#define MIRRORFLOW_INLINED __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Real = hn::Vec<Tag>;
constexpr int lanes = hn::MaxLanes(Tag());

HWY_INLINE Real all(double value) { return hn::Set(Tag(), value); }
HWY_INLINE Real load(const double* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void store(double* to, Real value) { hn::StoreU(value, Tag(), to); }
HWY_INLINE double largest(Real value) { return hn::GetLane(hn::MaxOfLanes(Tag(), value)); }
HWY_INLINE double total(Real value) { return hn::GetLane(hn::SumOfLanes(Tag(), value)); }
HWY_INLINE void prefetch(const double* address) { hwy::Prefetch(address); }

/// Puts `fill` in the lanes that hang over the end of a row with `left` cells to go.
HWY_INLINE Real within(int left, Real value, Real fill = all(0)) {
  if (HWY_LIKELY(left >= lanes)) return value;
  return hn::IfThenElse(hn::FirstN(Tag(), left), value, fill);
}

/// x = 2ᵉy with y within √2 of 1. Returns y. For x = 0 both are finite.
HWY_INLINE Real split_exponent(Real x, Real& exponent) {
  const hn::RebindToUnsigned<Tag> bits;
  const auto root_half = hn::Set(bits, 0x3FE6A09E667F3BCDULL);
  const auto shifted = hn::BitCast(bits, x) + (hn::BitCast(bits, all(1)) - root_half);
  // The exponent's bits, read as the last places of 2⁵².
  exponent =
      hn::Or(hn::BitCast(Tag(), hn::ShiftRight<52>(shifted)), all(0x1p52)) - all(0x1p52 + 1023);
  return hn::BitCast(Tag(), hn::And(shifted, hn::Set(bits, (1ULL << 52) - 1)) + root_half);
}

/// Calls body(cell) for each cell of a block, in any order.
template <class Body>
__attribute__((flatten)) void for_each_cell(const Block& block, const Body body) {
  for (int k = block.first[2]; k < block.end(2); ++k) {
    for (int j = block.first[1]; j < block.end(1); ++j) {
      for (int i = block.first[0], end = block.end(0); i < end; ++i) body(Index{i, j, k});
    }
  }
}

/// Calls body(cell, left) for each `Real` of a block, with the cells that are left in its row.
template <class Body>
__attribute__((flatten)) void for_each_real(const Block& block, const Body body) {
  for (int k = block.first[2]; k < block.end(2); ++k) {
    for (int j = block.first[1]; j < block.end(1); ++j) {
      for (int i = block.first[0], end = block.end(0); i < end; i += lanes)
        body(Index{i, j, k}, end - i);
    }
  }
}

template <int sums, int maxima = 0>
struct Sums {
  static constexpr int size = sums + maxima;
  HWY_INLINE Sums() {
    for (int k = 0; k < size; ++k) values[k] = all(k < sums ? 0 : -HUGE_VAL);
  }
  HWY_INLINE void add(int k, Real value) { values[k] = values[k] + value; }
  /// A NaN makes the maximum infinite.
  HWY_INLINE void raise(int k, Real value) {
    values[sums + k] =
        hn::Max(values[sums + k], hn::IfThenElse(hn::IsNaN(value), all(HUGE_VAL), value));
  }
  Real values[size];
};

/// The same with body(cell, left, Sums&). Returns the sums and then the maxima. Each row is summed
/// apart, which keeps the rounding small.
template <int sums, int maxima = 0, class Body>
__attribute__((flatten)) std::array<double, sums + maxima> sum_over(const Block& block,
                                                                    const Body body) {
  Sums<sums, maxima> whole;
  for (int k = block.first[2]; k < block.end(2); ++k) {
    for (int j = block.first[1]; j < block.end(1); ++j) {
      Sums<sums, maxima> row;
      for (int i = block.first[0], end = block.end(0); i < end; i += lanes)
        body(Index{i, j, k}, end - i, row);
      for (int s = 0; s < sums; ++s) whole.add(s, row.values[s]);
      for (int s = 0; s < maxima; ++s) whole.raise(s, row.values[sums + s]);
    }
  }
  std::array<double, sums + maxima> result{};
  for (int s = 0; s < sums + maxima; ++s)
    result[s] = s < sums ? total(whole.values[s]) : largest(whole.values[s]);
  return result;
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {

template <class Value>
HWY_INLINE Real load(const View<Value>& view, const Index& at) {
  return load(view.at(at));
}
/// Leaves what lies beyond the row's end as it is.
HWY_INLINE void store(const View<double>& view, const Index& at, int left, Real value) {
  store(view.at(at), left >= lanes ? value : within(left, value, load(view, at)));
}
HWY_INLINE Real positive_part(Real value) { return hn::Max(value, all(0)); }

template <int value>
using Constant = std::integral_constant<int, value>;

/// Calls visit(Constant<k>()) for each k from 0 to count − 1.
template <int count, class Visit>
HWY_INLINE void unrolled(const Visit& visit) {
  if constexpr (count > 0) {
    unrolled<count - 1>(visit);
    visit(Constant<count - 1>());
  }
}

/// The sum of term(Constant<k>()) for each k from 0 to count − 1.
template <int count, class Term>
HWY_INLINE Real sum_of(const Term& term) {
  if constexpr (count == 1) {
    return term(Constant<0>());
  } else {
    return sum_of<count - 1>(term) + term(Constant<count - 1>());
  }
}

}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
