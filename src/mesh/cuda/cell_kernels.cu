#include "mesh/cuda/lanes.cuh"

#include "mesh/cell_kernels-inl.hpp"

extern "C" const mirrorflow::CellKernels mirrorflow_cell_kernels =
    mirrorflow::cuda::cells::cell_table();
