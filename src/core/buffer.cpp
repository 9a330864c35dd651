#include "core/buffer.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

#include "core/device.hpp"
#include "core/device_array.hpp"

namespace mirrorflow {

void Buffer::Free::operator()(void* memory) const {
  card != nullptr ? card->deallocate(memory, bytes) : std::free(memory);
}

Buffer::Buffer(std::size_t count, Device device) : size_(count) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t bytes = count * sizeof(double);
  if (device == Device::cuda) {
    memory_ = {memory_of(device)->allocate(bytes), Free{memory_of(device), bytes}};
    first_ = static_cast<double*>(memory_.get());
    // The card does it, so that the pages are first made there.
    cuda_part<CardArrays>().set_to_zero({first_, count});
    return;
  }
  const std::size_t alignment = bytes >= huge_page ? 4096 : widest_vector * sizeof(double);
  // calloc leaves large blocks untouched, so a page costs memory only once it is used.
  std::size_t space = bytes + alignment;
  memory_.reset(std::calloc(space, 1));
  void* first = memory_.get();
  if (first == nullptr) throw std::bad_alloc();
  first_ = static_cast<double*>(std::align(alignment, bytes, first, space));
#ifdef MADV_HUGEPAGE
  if (bytes >= huge_page) madvise(first_, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace mirrorflow
