#include "mesh/cuda/lanes.cuh"

#include "finite_volume/fluxes/point_kernels-inl.hpp"

extern "C" const mirrorflow::PointKernels mirrorflow_point_kernels =
    mirrorflow::cuda::cells::point_table();
