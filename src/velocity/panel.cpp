#include "velocity/panel.hpp"

#include <algorithm>

#include "core/device_array.hpp"
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "velocity/panel.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "model/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

using namespace lanes;
constexpr int pack = hn::MaxLanes(tag);

// The rows are padded with zeros to whole vectors, and come four at a time.

HWY_INLINE Pack widened(const float* from) {
  hwy::Prefetch(from + 2048);
  return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<float, Tag>(), from));
}

void single_product(int m, int n, const float* a, const double* x, double* y) {
  for (int r = 0; r < m; r += 4, a += 4 * n) {
    Pack sums[4] = {all(0), all(0), all(0), all(0)};
    for (int i = 0; i < n; i += pack) {
      HWY_UNROLL(4) for (int k = 0; k < 4; ++k) {
        sums[k] = hn::MulAdd(widened(a + k * n + i), hn::LoadU(tag, x + i), sums[k]);
      }
    }
    for (int k = 0; k < 4; ++k) y[r + k] += hn::GetLane(hn::SumOfLanes(tag, sums[k]));
  }
}

void single_transposed_product(int m, int n, const float* a, const double* HWY_RESTRICT x,
                               double* HWY_RESTRICT y) {
  for (int r = 0; r < m; r += 4, a += 4 * n) {
    for (int i = 0; i < n; i += pack) {
      Pack sum = hn::LoadU(tag, y + i);
      HWY_UNROLL(4) for (int k = 0; k < 4; ++k) {
        sum = hn::MulAdd(widened(a + k * n + i), all(x[r + k]), sum);
      }
      hn::StoreU(sum, tag, y + i);
    }
  }
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(single_product);
HWY_EXPORT(single_transposed_product);

Panel::Panel(int features, int columns, ConstRows entries, int first_single)
    : columns_(columns),
      singles_(features - leading(features, first_single)),
      leading_(features - singles_),
      floats_(singles_ * padded(columns)) {
  doubles_.reserve(leading_ * columns);
  for (int k = 0; k < features; ++k) {
    if (k < leading_) {
      doubles_.insert(doubles_.end(), entries[k], entries[k] + columns);
    } else {
      std::copy_n(entries[k], columns, &floats_[(k - leading_) * padded(columns)]);
    }
  }
}

void Panel::add_product(const double* x, double* y) const {
  mirrorflow::add_product(leading_, columns_, {doubles_.data(), columns_}, x, y);
  HWY_DYNAMIC_DISPATCH(single_product)(singles_, padded(columns_), floats_.data(), x, y + leading_);
}

void Panel::add_transposed_product(const double* x, double* y) const {
  mirrorflow::add_transposed_product(leading_, columns_, {doubles_.data(), columns_}, x, y);
  HWY_DYNAMIC_DISPATCH(single_transposed_product)
  (singles_, padded(columns_), floats_.data(), x + leading_, y);
}

}  // namespace mirrorflow
#endif
