#include "core/dense.hpp"

#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/dense.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::ScalableTag<double>;
using Single = hn::CappedTag<double, 1>;
constexpr int lanes = hn::MaxLanes(Wide());

/// `height` rows by `width` vectors of C, held in registers throughout.
template <class D, int height, int width>
HWY_INLINE void multiply_block(int k, ConstRows a, ConstRows b, Rows<double> c, Write write) {
  const D d;
  constexpr int step = hn::MaxLanes(D());
  hn::Vec<D> sums[height][width];
  HWY_UNROLL(4) for (int r = 0; r < height; ++r) {
    HWY_UNROLL(4) for (int v = 0; v < width; ++v) {
      sums[r][v] = write == Write::add ? hn::LoadU(d, c[r] + v * step) : hn::Zero(d);
    }
  }
  for (int p = 0; p < k; ++p) {
    hn::Vec<D> row[width];
    HWY_UNROLL(4) for (int v = 0; v < width; ++v) row[v] = hn::LoadU(d, b[p] + v * step);
    HWY_UNROLL(4) for (int r = 0; r < height; ++r) {
      const auto factor = hn::Set(d, a[r][p]);
      HWY_UNROLL(4) for (int v = 0; v < width; ++v) {
        sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
      }
    }
  }
  HWY_UNROLL(4) for (int r = 0; r < height; ++r) {
    HWY_UNROLL(4) for (int v = 0; v < width; ++v) hn::StoreU(sums[r][v], d, c[r] + v * step);
  }
}

template <int height>
HWY_NOINLINE void multiply_rows(int n, int k, ConstRows a, ConstRows b, Rows<double> c,
                                Write write) {
  int i = 0;
  for (; i + 3 * lanes <= n; i += 3 * lanes) {
    multiply_block<Wide, height, 3>(k, a, b.from(0, i), c.from(0, i), write);
  }
  for (; i + lanes <= n; i += lanes) {
    multiply_block<Wide, height, 1>(k, a, b.from(0, i), c.from(0, i), write);
  }
  for (; i < n; ++i) multiply_block<Single, height, 1>(k, a, b.from(0, i), c.from(0, i), write);
}

void multiply_kernel(int m, int n, int k, ConstRows a, ConstRows b, Rows<double> c, Write write) {
  int r = 0;
  for (; r + 4 <= m; r += 4) multiply_rows<4>(n, k, a.from(r, 0), b, c.from(r, 0), write);
  for (; r + 2 <= m; r += 2) multiply_rows<2>(n, k, a.from(r, 0), b, c.from(r, 0), write);
  if (r < m) multiply_rows<1>(n, k, a.from(r, 0), b, c.from(r, 0), write);
}

template <int height>
HWY_INLINE void dot_rows(int n, ConstRows a, const double* x, double* y) {
  const Wide d;
  hn::Vec<Wide> sums[height];
  HWY_UNROLL(4) for (int r = 0; r < height; ++r) sums[r] = hn::Zero(d);
  int i = 0;
  for (; i + lanes <= n; i += lanes) {
    const auto factor = hn::LoadU(d, x + i);
    HWY_UNROLL(4) for (int r = 0; r < height; ++r) {
      hwy::Prefetch(a[r + height] + i);
      sums[r] = hn::MulAdd(hn::LoadU(d, a[r] + i), factor, sums[r]);
    }
  }
  HWY_UNROLL(4) for (int r = 0; r < height; ++r) {
    double sum = hn::GetLane(hn::SumOfLanes(d, sums[r]));
    for (int rest = i; rest < n; ++rest) sum += a[r][rest] * x[rest];
    y[r] += sum;
  }
}

void product_kernel(int m, int n, ConstRows a, const double* x, double* y) {
  int r = 0;
  for (; r + 4 <= m; r += 4) dot_rows<4>(n, a.from(r, 0), x, y + r);
  for (; r < m; ++r) dot_rows<1>(n, a.from(r, 0), x, y + r);
}

template <int height>
HWY_INLINE void add_rows(int n, ConstRows a, const double* HWY_RESTRICT x, double* HWY_RESTRICT y) {
  const auto add = [&](auto d, int i) {
    auto sum = hn::LoadU(d, y + i);
    HWY_UNROLL(4) for (int r = 0; r < height; ++r) {
      hwy::Prefetch(a[r + height] + i);
      sum = hn::MulAdd(hn::Set(d, x[r]), hn::LoadU(d, a[r] + i), sum);
    }
    hn::StoreU(sum, d, y + i);
  };
  int i = 0;
  for (; i + lanes <= n; i += lanes) add(Wide(), i);
  for (; i < n; ++i) add(Single(), i);
}

void transposed_product_kernel(int m, int n, ConstRows a, const double* x, double* y) {
  int r = 0;
  for (; r + 4 <= m; r += 4) add_rows<4>(n, a.from(r, 0), x + r, y);
  for (; r < m; ++r) add_rows<1>(n, a.from(r, 0), x + r, y);
}

/// A null y stands for zeros.
double difference_kernel(std::size_t n, const double* x, const double* y) {
  const auto raise = [&](auto d, auto most, std::size_t i) {
    const auto size =
        hn::Abs(hn::LoadU(d, x + i) - (y != nullptr ? hn::LoadU(d, y + i) : hn::Zero(d)));
    return hn::IfThenElse(size > most, size, most);
  };
  auto wide = hn::Zero(Wide());
  std::size_t i = 0;
  for (; i + lanes <= n; i += lanes) wide = raise(Wide(), wide, i);
  auto single = hn::Set(Single(), hn::GetLane(hn::MaxOfLanes(Wide(), wide)));
  for (; i < n; ++i) single = raise(Single(), single, i);
  return hn::GetLane(single);
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(multiply_kernel);
HWY_EXPORT(product_kernel);
HWY_EXPORT(transposed_product_kernel);
HWY_EXPORT(difference_kernel);
HWY_EXPORT(target_name);

void multiply(int m, int n, int k, ConstRows a, ConstRows b, Rows<double> c, Write write) {
  HWY_DYNAMIC_DISPATCH(multiply_kernel)(m, n, k, a, b, c, write);
}

void add_product(int m, int n, ConstRows a, const double* x, double* y) {
  HWY_DYNAMIC_DISPATCH(product_kernel)(m, n, a, x, y);
}

void add_transposed_product(int m, int n, ConstRows a, const double* x, double* y) {
  HWY_DYNAMIC_DISPATCH(transposed_product_kernel)(m, n, a, x, y);
}

double largest_size(std::size_t n, const double* x) { return largest_difference(n, x, nullptr); }

double largest_difference(std::size_t n, const double* x, const double* y) {
  return HWY_DYNAMIC_DISPATCH(difference_kernel)(n, x, y);
}

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace mirrorflow
#endif
