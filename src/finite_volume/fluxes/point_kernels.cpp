#include "finite_volume/fluxes/point_kernels.hpp"

#include "core/device.hpp"
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "finite_volume/fluxes/point_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "finite_volume/fluxes/point_kernels-inl.hpp"

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(point_table);

const PointKernels& point_kernels(Device device) {
  return device == Device::cuda ? cuda_part<PointKernels>() : HWY_DYNAMIC_DISPATCH(point_table)();
}

}  // namespace mirrorflow
#endif
