#include "core/cuda/runtime.cuh"

#include <deque>
#include <new>
#include <string>

#include "mirrorflow/error.hpp"

namespace mirrorflow::cuda {
namespace {

double rank_bytes = 0;

/// Allocating takes longer than most passes, and a step needs the same arrays as the last. So the
/// blocks that were released last are kept, up to a quarter of the rank's room.
template <bool pinned>
class CardMemory final : public std::pmr::memory_resource {
  using Block = std::pair<void*, std::size_t>;  // with its bytes

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    wait();
    void* memory = nullptr;
    const auto found = std::ranges::find(kept_, bytes, &Block::second);
    if (found != kept_.end()) {
      memory = found->first;
      kept_bytes_ -= bytes;
      kept_.erase(found);
      return memory;
    }
    bytes = std::max<std::size_t>(bytes, 1);
    check(pinned ? cudaMallocHost(&memory, bytes) : cudaMallocManaged(&memory, bytes));
    return memory;
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t /*alignment*/) override {
    kept_.emplace_front(memory, bytes);
    kept_bytes_ += bytes;
    while (kept_.size() > 128 || static_cast<double>(kept_bytes_) > rank_bytes / 4) {
      // A destructor cannot throw, and the next call reports any failure.
      cudaDeviceSynchronize();
      pinned ? cudaFreeHost(kept_.back().first) : cudaFree(kept_.back().first);
      kept_bytes_ -= kept_.back().second;
      kept_.pop_back();
    }
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::deque<Block> kept_;
  std::size_t kept_bytes_ = 0;
};

// They outlive the statics that release their arrays.
auto& managed = *new CardMemory<false>;
auto& pinned = *new CardMemory<true>;

void copy(std::span<const double> from, double* to) {
  if (!from.empty()) check(cudaMemcpy(to, from.data(), from.size_bytes(), cudaMemcpyDefault));
  wait();
}

void set_to_zero(std::span<double> numbers) {
  if (!numbers.empty()) check(cudaMemsetAsync(numbers.data(), 0, numbers.size_bytes()));
  wait();
}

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

extern "C" const Card mirrorflow_card{
    open_card, [] { return rank_bytes; }, &managed, &pinned, wait, copy, set_to_zero};

}  // namespace mirrorflow::cuda
