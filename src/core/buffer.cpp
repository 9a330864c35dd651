#include "core/buffer.hpp"

#include <sys/mman.h>

#include <new>

namespace mirrorflow {

Buffer::Buffer(std::size_t count) : size_(count) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t bytes = count * sizeof(double);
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
