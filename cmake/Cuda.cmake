# The CUDA library, which the program loads for --device cuda. tests/ builds the same sources again,
# for the CPU.

file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS src/*.cu)
if(NOT MIRRORFLOW_CUDA)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)  # A100, H100, and later cards through their driver
endif()
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
# CMake knows nvcc's flag for C++20 only from 3.25.2 on.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)

add_library(mirrorflow_cuda MODULE ${cuda_sources})
set_target_properties(mirrorflow_cuda PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF)
# As on the CPU, fused multiply-adds are written out.
target_compile_options(mirrorflow_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr
  --fmad=false --Werror=all-warnings -Xcompiler=-ffp-contract=off)
target_link_libraries(mirrorflow_cuda PRIVATE mirrorflow mirrorflow_internal CUDA::cublas CUDA::cufft)
