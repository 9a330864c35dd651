// The card's loops for the passes of core/passes.hpp.
#pragma once

#include "core/cuda/runtime.cuh"
#include "core/passes.hpp"

namespace mirrorflow::cuda {

/// A warp takes every so many of one axis's entries, and a block is one warp.
template <class Result, class Body>
__global__ void join_axes_kernel(passes::Range range, unsigned warps, Body body, double* parts) {
  using Join = passes::Joining<Result>;
  const int d = static_cast<int>(blockIdx.x / warps);
  double mine[Join::count];
  for (double& total : mine) total = Join::start;
  for (std::size_t k = blockIdx.x % warps * warp + threadIdx.x; k < range.count;
       k += warps * warp) {
    const Result found = body(passes::At{d * range.stride + k, k, d, range.stride});
    for (int i = 0; i < Join::count; ++i) mine[i] = Join::join(mine[i], found[i]);
  }
  for (int i = 0; i < Join::count; ++i) {
    for (int distance = warp / 2; distance > 0; distance /= 2)
      mine[i] = Join::join(mine[i], __shfl_xor_sync(whole_warp, mine[i], distance));
    if (threadIdx.x == 0) parts[std::size_t{blockIdx.x} * Join::count + i] = mine[i];
  }
}

/// Waits for the totals of what body(at) returns along each axis. Their order of summation depends
/// on the range alone.
template <class Result, class Body>
void join_axes(passes::Range range, const Body& body, double* totals) {
  using Join = passes::Joining<Result>;
  if (range.axes == 0) return;
  const unsigned warps = std::clamp(blocks_for(range.count, 8 * warp), 1U, 1U + 4096 / range.axes);
  const unsigned blocks = range.axes * warps;
  auto* parts = static_cast<double*>(pinned_scratch(blocks * sizeof(Result)));
  launch(join_axes_kernel<Result, Body>, blocks, warp, 0, range, warps, body, parts);
  wait();
  std::fill_n(totals, range.axes * Join::count, double{Join::start});
  for (unsigned block = 0; block < blocks; ++block) {
    double* total = totals + block / warps * Join::count;
    for (int i = 0; i < Join::count; ++i) total[i] = Join::join(total[i], *parts++);
  }
}

/// Axes that need not come in turn have blocks of their own.
template <class Body>
__global__ void pass_kernel(passes::Range range, Body body) {
  const std::size_t k = std::size_t{blockIdx.x} * block_threads + threadIdx.x;
  for (int d = static_cast<int>(blockIdx.y); d < range.axes && k < range.count; d += gridDim.y)
    body(passes::At{d * range.stride + k, k, d, range.stride});
}

/// Calls body(at) throughout the range, and does not wait.
template <class Body>
void for_range(passes::Range range, const Body& body) {
  const unsigned apart = range.in_turn ? 1 : std::min(range.axes, 65535);
  launch(pass_kernel<Body>, {blocks_for(range.count, block_threads), apart}, block_threads, 0,
         range, body);
}

/// A function with all its arguments but the first.
template <auto function, class... Parameters>
struct Bound {
  template <class... Earlier>
  __device__ auto operator()(const Earlier&... earlier) const {
    return function(earlier...);
  }
};
template <auto function, class First, class... Rest>
struct Bound<function, First, Rest...> {
  Bound(First given, Rest... others) : first(given), rest(others...) {}
  template <class... Earlier>
  __device__ auto operator()(const Earlier&... earlier) const {
    return rest(earlier..., first);
  }

  First first;
  Bound<function, Rest...> rest;
};

template <auto function, class... Parameters>
void card_loop(passes::Range range, double* totals, Parameters... arguments) {
  using Result = typename passes::Pass<function>::Result;
  const Bound<function, Parameters...> body(arguments...);
  if constexpr (std::is_void_v<Result>) {
    for_range(range, body);
    wait();
  } else {
    join_axes<Result>(range, body, totals);
  }
}

/// An object of this type gives the card those passes.
template <auto... functions>
struct CardPasses {
  CardPasses() { ((passes::Pass<functions>::card_loop = card_loop<functions>), ...); }
};

}  // namespace mirrorflow::cuda
