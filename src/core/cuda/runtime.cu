#include "core/cuda/runtime.cuh"

#include <new>
#include <string>

#include "mirrorflow/error.hpp"

namespace mirrorflow::cuda {
namespace {

template <bool pinned>
class CardMemory final : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    wait();
    void* memory = nullptr;
    bytes = std::max<std::size_t>(bytes, 1);
    check(pinned ? cudaMallocHost(&memory, bytes) : cudaMallocManaged(&memory, bytes));
    return memory;
  }
  void do_deallocate(void* memory, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    // A destructor cannot throw, and the next call reports any failure.
    cudaDeviceSynchronize();
    pinned ? cudaFreeHost(memory) : cudaFree(memory);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

CardMemory<false> managed;
CardMemory<true> pinned;
double rank_bytes = 0;

void open_card(int place, int ranks) {
  int cards = 0;
  cudaError_t status = cudaGetDeviceCount(&cards);
  if (status == cudaSuccess) status = cudaSetDevice(place % cards);
  std::size_t free_bytes = 0;
  std::size_t all_bytes = 0;
  if (status == cudaSuccess) status = cudaMemGetInfo(&free_bytes, &all_bytes);
  if (status != cudaSuccess) {
    throw InputError(std::string("the device \"cuda\" needs an NVIDIA card and a recent driver: ") +
                     cudaGetErrorString(status));
  }
  const int sharing = (ranks - 1 - place % cards) / cards + 1;
  rank_bytes = static_cast<double>(free_bytes) / sharing;
}

}  // namespace

void check(cudaError_t status) {
  if (status == cudaErrorMemoryAllocation) throw std::bad_alloc();
  if (status != cudaSuccess)
    throw RunError(std::string("the card failed: ") + cudaGetErrorString(status));
}

void wait() { check(cudaDeviceSynchronize()); }

std::pmr::memory_resource* managed_memory() { return &managed; }
std::pmr::memory_resource* pinned_memory() { return &pinned; }

void* pinned_scratch(std::size_t bytes) {
  // It is never freed, since the runtime may have ended before a static's destructor runs.
  static auto& scratch = *new std::pmr::vector<std::byte>(&pinned);
  if (scratch.size() < bytes) scratch.resize(bytes);
  return scratch.data();
}

extern "C" const Card mirrorflow_card{open_card, [] { return rank_bytes; }, &managed, &pinned,
                                      wait};

}  // namespace mirrorflow::cuda
