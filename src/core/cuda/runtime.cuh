// Memory, launches and sums for the kernels. All work goes to the default stream, so a kernel
// starts when the one before it has ended, and the host goes on until it waits.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "core/device.hpp"

namespace mirrorflow::cuda {

inline constexpr int warp = 32;
inline constexpr unsigned whole_warp = 0xffffffff;
/// The threads of a block in `for_each`.
inline constexpr int block_threads = 256;

/// The bytes that `launch` gave a block.
extern __shared__ __align__(16) unsigned char shared_bytes[];

/// Throws RunError, or std::bad_alloc.
void check(cudaError_t status);
void wait();

/// As `Card::memory`. Allocating waits for the card.
std::pmr::memory_resource* managed_memory();
/// The host's own memory, which kernels can reach: for sums, halos and other small messages.
std::pmr::memory_resource* pinned_memory();

constexpr unsigned blocks_for(std::size_t count, std::size_t each) {
  return static_cast<unsigned>((count + each - 1) / each);
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, std::size_t shared,
            const Arguments&... arguments) {
  if (blocks.x == 0 || blocks.y == 0 || blocks.z == 0) return;
  // A kernel must ask for more than 48 KiB.
  if (shared > 0) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(shared)));
  }
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = threads;
  config.dynamicSmemBytes = shared;
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <class Body>
__global__ void for_each_kernel(std::size_t count, Body body) {
  const std::size_t i = std::size_t{blockIdx.x} * block_threads + threadIdx.x;
  if (i < count) body(i);
}

/// Calls body(i) on the card for each i below `count`.
template <class Body>
void for_each(std::size_t count, const Body& body) {
  launch(for_each_kernel<Body>, blocks_for(count, block_threads), block_threads, 0, count, body);
}

/// Some sums, and some maxima. A NaN makes a maximum infinite.
template <int sums, int maxima = 0>
struct Totals {
  double values[sums + maxima]{};

  __host__ __device__ Totals() {
    for (int k = sums; k < sums + maxima; ++k) values[k] = -HUGE_VAL;
  }

  __host__ __device__ double sum(int k) const { return values[k]; }
  __host__ __device__ double max(int k) const { return values[sums + k]; }
  __host__ __device__ void add(int k, double value) { values[k] += value; }
  __host__ __device__ void raise(int k, double value) {
    values[sums + k] = fmax(values[sums + k], std::isnan(value) ? HUGE_VAL : value);
  }
  __host__ __device__ void join(const Totals& other) {
    for (int k = 0; k < sums; ++k) add(k, other.sum(k));
    for (int k = 0; k < maxima; ++k) raise(k, other.max(k));
  }
  /// All the threads of a warp call it, and each gets their total.
  __device__ void join_warp() {
    for (int distance = warp / 2; distance > 0; distance /= 2) {
      Totals other;
      for (int k = 0; k < sums + maxima; ++k)
        other.values[k] = __shfl_xor_sync(whole_warp, values[k], distance);
      join(other);
    }
  }
};

/// A block is one warp, and takes every so many of one row's terms.
template <class Result, class Body>
__global__ void reduce_kernel(std::size_t count, unsigned warps, Body body, Result* of_blocks) {
  Result mine;
  for (std::size_t i = blockIdx.x % warps * warp + threadIdx.x; i < count; i += warps * warp)
    body(static_cast<int>(blockIdx.x / warps), i, mine);
  mine.join_warp();
  if (threadIdx.x == 0) of_blocks[blockIdx.x] = mine;
}

/// Pinned memory of at least this size, which the next call may take back.
void* pinned_scratch(std::size_t bytes);

/// Calls body(row, i, totals) for each i below `count`, and waits for each row's `Totals`. The
/// order of the sums depends on the two sizes alone, so that a run repeats to the bit on any card.
template <class Result, class Body>
std::vector<Result> reduce(int rows, std::size_t count, const Body& body) {
  if (rows == 0) return {};
  const unsigned warps = std::clamp(blocks_for(count, 8 * warp), 1U, 1U + 4096 / rows);
  const unsigned blocks = rows * warps;
  auto* of_blocks = static_cast<Result*>(pinned_scratch(blocks * sizeof(Result)));
  launch(reduce_kernel<Result, Body>, blocks, warp, 0, count, warps, body, of_blocks);
  wait();
  std::vector<Result> totals(rows);
  for (unsigned b = 0; b < blocks; ++b) totals[b / warps].join(of_blocks[b]);
  return totals;
}

}  // namespace mirrorflow::cuda
