// The stream, and the threads of a block. Each thread is a fiber that runs until it must wait.
// Every other block runs them backwards, so that a missing barrier shows whichever thread writes.
#include <cuda_runtime.h>

#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "stand_in.hpp"

namespace mirrorflow::cuda {
// As on an H100.
thread_local __align__(16) unsigned char shared_bytes[227 << 10];
}  // namespace mirrorflow::cuda

namespace stand_in {
namespace {

using boost::context::fiber;

/// A thread that has ended counts as having arrived.
struct Barrier {
  int expected = 0;
  int arrived = 0;
  long passed = 0;

  void open_if_full() {
    if (arrived < expected) return;
    arrived = 0;
    ++passed;
  }
};

struct Warp {
  Barrier barrier;
  /// A thread may make its next offer before the others have taken its last.
  std::array<std::array<std::uint64_t, 32>, 2> offers{};
};

struct Thread {
  int number = 0;
  dim3 index;
  fiber own, scheduler;
  const Barrier* awaited = nullptr;
  long awaited_turn = 0;
};

std::vector<std::function<void()>> stream;
Barrier block_barrier;
std::array<Warp, 32> warps;
Thread* running = nullptr;

void pass(Barrier& barrier) {
  Thread& me = *running;
  me.awaited = &barrier;
  me.awaited_turn = barrier.passed;
  ++barrier.arrived;
  barrier.open_if_full();
  me.scheduler = std::move(me.scheduler).resume();
}

void run_block(std::vector<Thread>& threads, bool backwards, const std::function<void()>& body) {
  static boost::context::pooled_fixedsize_stack stacks((128 << 10) + 256);
  int left = static_cast<int>(threads.size());
  block_barrier = {left};
  for (int first = 0; first < left; first += 32)
    warps.at(first / 32).barrier = {std::min(32, left - first)};
  for (Thread& each : threads) {
    each.awaited = nullptr;
    each.own = fiber(std::allocator_arg, stacks, [&body, &each, &left](fiber&& scheduler) {
      each.scheduler = std::move(scheduler);
      body();
      for (Barrier* barrier : {&block_barrier, &warps.at(each.number / 32).barrier}) {
        --barrier->expected;
        barrier->open_if_full();
      }
      --left;
      return std::move(each.scheduler);
    });
  }
  // One warp goes as far as it can before the next begins.
  const auto run_warp = [&](std::size_t first) {
    bool moved = false;
    for (std::size_t k = first; k < std::min(first + 32, threads.size()); ++k) {
      Thread& each = threads[backwards ? threads.size() - 1 - k : k];
      if (!each.own || (each.awaited && each.awaited->passed == each.awaited_turn)) continue;
      running = &each;
      threadIdx = each.index;
      each.own = std::move(each.own).resume();
      moved = true;
    }
    return moved;
  };
  while (left > 0) {
    bool moved = false;
    for (std::size_t first = 0; first < threads.size(); first += 32) {
      while (run_warp(first)) moved = true;
    }
    if (!moved) fail("the threads of a block wait at different barriers");
  }
}

dim3 place_in(const dim3& size, unsigned number) {
  return {number % size.x, number / size.x % size.y, number / size.x / size.y};
}

}  // namespace

void fail(const char* reason) {
  std::fprintf(stderr, "CUDA stand-in: %s\n", reason);
  std::abort();
}

void enqueue(std::function<void()> work) { stream.push_back(std::move(work)); }

cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const unsigned count = config.blockDim.x * config.blockDim.y * config.blockDim.z;
  if (count == 0 || count > 1024 || config.blockDim.z > 64 || config.gridDim.y > 65535 ||
      config.gridDim.z > 65535 || config.dynamicSmemBytes > sizeof mirrorflow::cuda::shared_bytes)
    return cudaErrorInvalidConfiguration;
  enqueue([config, count, body = std::move(thread)] {
    gridDim = config.gridDim;
    blockDim = config.blockDim;
    std::vector<Thread> threads(count);
    for (unsigned k = 0; k < count; ++k) {
      threads[k].number = static_cast<int>(k);
      threads[k].index = place_in(blockDim, k);
    }
    static unsigned turn = 0;
    for (unsigned block = 0; block < gridDim.x * gridDim.y * gridDim.z; ++block) {
      blockIdx = place_in(gridDim, block);
      std::memset(mirrorflow::cuda::shared_bytes, 0xff, config.dynamicSmemBytes);
      run_block(threads, ++turn % 2 == 0, body);
    }
  });
  return cudaSuccess;
}

int lane() { return running->number % 32; }

std::uint64_t exchange(std::uint64_t bits, int from) {
  Warp& warp = warps.at(running->number / 32);
  auto& offers = warp.offers.at(warp.barrier.passed % 2);
  // A lane that has ended offers NaN.
  if (warp.barrier.arrived == 0) offers.fill(~std::uint64_t{0});
  offers.at(lane()) = bits;
  pass(warp.barrier);
  return offers.at(from);
}

}  // namespace stand_in

void __syncthreads() { stand_in::pass(stand_in::block_barrier); }

cudaError_t cudaDeviceSynchronize() {
  if (stand_in::stream.empty()) return cudaSuccess;
  stand_in::hand_memory_to_card();
  for (const auto& work : std::exchange(stand_in::stream, {})) work();
  stand_in::hand_memory_to_host();
  return cudaSuccess;
}
