#include "mesh/cell_kernels.hpp"

#include "core/device.hpp"
#include "core/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mesh/cell_kernels.cpp"
#include <hwy/foreach_target.h>

#include "mesh/cell_kernels-inl.hpp"

#if HWY_ONCE
namespace mirrorflow {

HWY_EXPORT(cell_table);

const CellKernels& cell_kernels(Device device) {
  return device == Device::cuda ? cuda_part<CellKernels>() : HWY_DYNAMIC_DISPATCH(cell_table)();
}

}  // namespace mirrorflow
#endif
