// The part of CUDA's runtime that the project uses, on one CPU core. With it a C++ compiler builds
// the .cu files as they are, so that their kernels can be tested without a card.
//
// It is strict where a card is. Kernels run only when the host waits, fresh memory holds NaN, a
// pointer to the host's ordinary memory in a kernel's arguments is fatal, and so are a barrier that
// cannot be passed and a write next to an array. It says nothing about speed.
#pragma once

#include <math.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <tuple>

#define __global__
#define __host__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one after the other. Within a function this is static, and it may also be extern.
#define __shared__ thread_local

struct dim3 {
  constexpr dim3(unsigned across = 1, unsigned up = 1, unsigned deep = 1)
      : x(across), y(up), z(deep) {}
  unsigned x, y, z;
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorNoDevice
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaMemcpyKind { cudaMemcpyDefault };

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  std::size_t dynamicSmemBytes;
};

namespace stand_in {

/// Does the work when the host next waits, after all that came before it.
void enqueue(std::function<void()> work);
/// Ends the program if the address is in the host's ordinary memory.
void require_reachable(const void* address);
cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> thread);
int lane();
/// Every thread of a warp offers some bits, and takes those of the lane that it names.
std::uint64_t exchange(std::uint64_t bits, int from);

template <class T>
T shuffle(T value, int from) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange(bits, from < 0 || from > 31 ? lane() : from);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
void require_pointers_reachable(T argument) {
  static_assert(std::is_trivially_copy_constructible_v<T>,
                "a kernel's arguments are copied bit by bit");
#ifndef __clang__
  __builtin_clear_padding(&argument);
#endif
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  for (std::size_t at = 0; alignof(T) >= sizeof(void*) && at < sizeof(T); at += sizeof(void*)) {
    const void* word = nullptr;
    std::memcpy(&word, reinterpret_cast<const char*>(&argument) + at, sizeof word);
    require_reachable(word);
  }
}

}  // namespace stand_in

const char* cudaGetErrorString(cudaError_t status);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int card);
cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* all_bytes);
cudaError_t cudaMallocManaged(void** memory, std::size_t bytes);
cudaError_t cudaMallocHost(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaFreeHost(void* memory);
cudaError_t cudaDeviceSynchronize();
/// It waits first, and either side may be the host's ordinary memory.
cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
/// Both sides must be managed or pinned.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemsetAsync(void* memory, int byte, std::size_t bytes);

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* /*kernel*/, cudaFuncAttribute /*which*/, int /*value*/) {
  return cudaSuccess;
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  (stand_in::require_pointers_reachable<Parameters>(arguments), ...);
  return stand_in::launch(*config, [kernel, copies = std::tuple<Parameters...>(arguments...)] {
    std::apply(kernel, copies);
  });
}

void __syncthreads();
inline void __syncwarp(unsigned /*mask*/ = 0) { stand_in::exchange(0, 0); }

template <class T>
T __shfl_sync(unsigned /*mask*/, T value, int lane) {
  return stand_in::shuffle(value, lane % 32);
}
template <class T>
T __shfl_up_sync(unsigned /*mask*/, T value, int distance) {
  return stand_in::shuffle(value, stand_in::lane() - distance);
}
template <class T>
T __shfl_down_sync(unsigned /*mask*/, T value, int distance) {
  return stand_in::shuffle(value, stand_in::lane() + distance);
}
template <class T>
T __shfl_xor_sync(unsigned /*mask*/, T value, int bits) {
  return stand_in::shuffle(value, stand_in::lane() ^ bits);
}
