#include "core/device_array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/device.hpp"

namespace mirrorflow {
namespace {

/// Small pages cost more to map than the first pass over them does.
void ask_for_huge_pages([[maybe_unused]] void* first, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, first, bytes) != nullptr)
    madvise(first, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

void copy_on(Device device, std::span<const double> from, double* to) {
  if (device == Device::cuda) return cuda_part<Card>().copy(from, to);
  std::ranges::copy(from, to);
}

}  // namespace

DeviceArray::DeviceArray(std::size_t count, Device device, bool zeroed)
    : size_(count), device_(device) {
  if (count == 0) return;
  const std::size_t bytes = count * sizeof(double);
  if (device == Device::cuda) {
    first_ = static_cast<double*>(memory_ = memory_of(device)->allocate(bytes));
    // The card does it, so that the pages are first made there.
    if (zeroed) set_to_zero();
    return;
  }
  constexpr std::size_t alignment = widest_vector * sizeof(double);
  std::size_t space = bytes + alignment;
  void* first = memory_ = zeroed ? std::calloc(space, 1) : std::malloc(space);
  if (first == nullptr) throw std::bad_alloc();
  first_ = static_cast<double*>(std::align(alignment, bytes, first, space));
  ask_for_huge_pages(first_, bytes);
}

DeviceArray::DeviceArray(std::span<const double> numbers, Device device)
    : DeviceArray(blank(numbers.size(), device)) {
  put(numbers);
}

DeviceArray::operator std::vector<double>() const {
  std::vector<double> numbers(size_);
  copy_on(device_, *this, numbers.data());
  return numbers;
}

DeviceArray& DeviceArray::operator=(const DeviceArray& other) {
  if (this == &other) return *this;
  if (size_ != other.size_ || device_ != other.device_) *this = blank(other.size_, other.device_);
  put(other);
  return *this;
}

DeviceArray::~DeviceArray() {
  if (device_ == Device::cpu) {
    std::free(memory_);
  } else if (size_ > 0) {
    memory_of(device_)->deallocate(memory_, size_ * sizeof(double));
  }
}

void DeviceArray::resize(std::size_t count) {
  if (count == size_) return;
  DeviceArray resized(count, device_);
  resized.put({first_, std::min(size_, count)});
  swap(resized);
}

void DeviceArray::put(std::span<const double> numbers, std::size_t first) {
  copy_on(device_, numbers, first_ + first);
}

void DeviceArray::set_to_zero() {
  if (device_ == Device::cuda) return cuda_part<Card>().set_to_zero(*this);
  std::ranges::fill(*this, 0.0);
}

bool DeviceArray::equals(const DeviceArray& other) const {
  return std::ranges::equal(*this, other);
}

}  // namespace mirrorflow
