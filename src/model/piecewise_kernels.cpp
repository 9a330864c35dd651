#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/piecewise_kernels.cpp"
#include <hwy/foreach_target.h>

#include "model/piecewise-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace mirrorflow::HWY_NAMESPACE {
namespace {

using namespace lanes;

void derivatives_kernel(const Piecewise& f, bool second, std::size_t n, const double* x,
                        double* result) {
  constexpr std::size_t width = hn::MaxLanes(tag);
  const auto derivative = [&](const double* from, double* to) HWY_ATTR {
    const PackJet jet = look_up(f, hn::LoadU(tag, from));
    hn::StoreU(second ? jet.curvature : jet.slope, tag, to);
  };
  std::size_t k = 0;
  for (; k + width <= n; k += width) derivative(x + k, result + k);
  if (k == n) return;
  // The last number is the padding, since any other may lie where the function is slow.
  double rest[width];
  for (std::size_t j = 0; j < width; ++j) rest[j] = x[std::min(k + j, n - 1)];
  derivative(rest, rest);
  std::copy_n(rest, n - k, result + k);
}

}  // namespace
}  // namespace mirrorflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(derivatives_kernel);

void Piecewise::slopes(std::size_t n, const double* x, double* result) const {
  HWY_DYNAMIC_DISPATCH(derivatives_kernel)(*this, false, n, x, result);
}

void Piecewise::curvatures(std::size_t n, const double* x, double* result) const {
  HWY_DYNAMIC_DISPATCH(derivatives_kernel)(*this, true, n, x, result);
}

}  // namespace mirrorflow
#endif
