// The cards and their memory. The environment may set STAND_IN_CARDS (1) and STAND_IN_BYTES (8e9)
// for each. With STAND_IN_TRAFFIC, the program prints at its end how many bytes of managed memory
// would have moved to the host.
#include <cuda_runtime.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <map>

#include "stand_in.hpp"

namespace stand_in {
namespace {

constexpr std::size_t page = 4096;
constexpr unsigned char poison = 0xff;  // a NaN in either precision

struct Allocation {
  std::size_t bytes;
  bool managed;

  /// Its whole mapping, with a page of poison at each end.
  std::size_t mapped() const { return (bytes + page - 1) / page * page + 2 * page; }
};

/// By the start of the mapping. It outlives the statics that free their arrays.
auto& allocations = *new std::map<unsigned char*, Allocation>;
std::size_t pages_moved = 0;

double setting(const char* name, double otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtod(text, nullptr) : otherwise;
}

bool is_allocated(const void* address) {
  const auto* at = static_cast<const unsigned char*>(address);
  const auto after = allocations.upper_bound(const_cast<unsigned char*>(at));
  return after != allocations.begin() &&
         at < std::prev(after)->first + std::prev(after)->second.mapped();
}

void* page_of(const void* address) {
  const auto* at = static_cast<const char*>(address);
  return const_cast<char*>(at - reinterpret_cast<std::uintptr_t>(address) % page);
}

void move_page(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  if (!is_allocated(fault->si_addr)) fail("a segmentation fault");
  mprotect(page_of(fault->si_addr), page, PROT_READ | PROT_WRITE);
  ++pages_moved;
}

bool counts_traffic() {
  static const bool counts = [] {
    if (std::getenv("STAND_IN_TRAFFIC") == nullptr) return false;
    struct sigaction action {};
    action.sa_sigaction = move_page;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    std::atexit([] { std::fprintf(stderr, "bytes moved to the host: %zu\n", pages_moved * page); });
    return true;
  }();
  return counts;
}

void protect(int access) {
  if (!counts_traffic()) return;
  for (const auto& [start, each] : allocations) {
    if (each.managed) mprotect(start, each.mapped(), access);
  }
}

cudaError_t allocate(void** memory, const Allocation& wanted) {
  void* mapping =
      mmap(nullptr, wanted.mapped(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return cudaErrorMemoryAllocation;
  auto* start = static_cast<unsigned char*>(std::memset(mapping, poison, wanted.mapped()));
  allocations.emplace(start, wanted);
  *memory = start + page;
  return cudaSuccess;
}

}  // namespace

void hand_memory_to_card() { protect(PROT_READ | PROT_WRITE); }
void hand_memory_to_host() { protect(PROT_NONE); }

void require_reachable(const void* address) {
  // What lies on no page at all is a number, and not a pointer. So is what lies below 2⁴⁰.
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  if (number >> 40 == 0 || number >> 48 != 0 || is_allocated(address)) return;
  unsigned char resident = 0;
  if (mincore(page_of(address), 1, &resident) == 0)
    fail("the card was given a pointer to the host's ordinary memory");
}

}  // namespace stand_in

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "invalid request";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(stand_in::setting("STAND_IN_CARDS", 1));
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaSetDevice(int /*card*/) { return cudaSuccess; }

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* all_bytes) {
  *free_bytes = *all_bytes = static_cast<std::size_t>(stand_in::setting("STAND_IN_BYTES", 8e9));
  return cudaSuccess;
}

cudaError_t cudaMallocManaged(void** memory, std::size_t bytes) {
  return stand_in::allocate(memory, {bytes, true});
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  return stand_in::allocate(memory, {bytes, false});
}

cudaError_t cudaFree(void* memory) {
  using namespace stand_in;
  cudaDeviceSynchronize();
  const auto freed = allocations.extract(static_cast<unsigned char*>(memory) - page);
  unsigned char* start = freed.key();
  const std::size_t mapped = freed.mapped().mapped();
  mprotect(start, mapped, PROT_READ);
  const auto untouched = [](unsigned char byte) { return byte == poison; };
  if (!std::all_of(start, start + page, untouched) ||
      !std::all_of(start + page + freed.mapped().bytes, start + mapped, untouched))
    fail("something wrote next to an array");
  munmap(start, mapped);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/) {
  // It counts as traffic unless it stays on the card.
  if (!stand_in::is_allocated(to) || !stand_in::is_allocated(from))
    stand_in::pages_moved += bytes / stand_in::page;
  stand_in::enqueue([=] { std::memcpy(to, from, bytes); });
  return cudaDeviceSynchronize();
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                            cudaMemcpyKind /*kind*/) {
  stand_in::require_reachable(to);
  stand_in::require_reachable(from);
  stand_in::enqueue([=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int byte, std::size_t bytes) {
  stand_in::require_reachable(memory);
  stand_in::enqueue([=] { std::memset(memory, byte, bytes); });
  return cudaSuccess;
}
