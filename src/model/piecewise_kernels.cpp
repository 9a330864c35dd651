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
  for_packs(n, {x}, {result}, [&](const Pack* in, Pack* out) HWY_ATTR {
    const PackJet jet = look_up(f, *in);
    *out = second ? jet.curvature : jet.slope;
  });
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
