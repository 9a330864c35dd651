#include "core/device_array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>

#include "core/device.hpp"

namespace mirrorflow {
namespace {

/// Small pages cost more to map than the first pass over them does.
double* allocate_on_cpu(std::size_t count) {
  auto* first = new double[count];
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = 2 << 20;
  void* start = first;
  std::size_t bytes = count * sizeof(double);
  if (bytes >= huge_page && std::align(huge_page, huge_page, start, bytes) != nullptr)
    madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  return first;
}

void copy_on(Device device, std::span<const double> from, double* to) {
  if (device == Device::cuda) return cuda_part<CardArrays>().copy(from, to);
  std::ranges::copy(from, to);
}

}  // namespace

DeviceArray DeviceArray::blank(std::size_t count, Device device) {
  DeviceArray array;
  array.device_ = device;
  if (count == 0) return array;
  array.first_ =
      device == Device::cuda ? cuda_part<CardArrays>().allocate(count) : allocate_on_cpu(count);
  array.size_ = count;
  return array;
}

DeviceArray::DeviceArray(std::size_t count, Device device) : DeviceArray(blank(count, device)) {
  set_to_zero();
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
    delete[] first_;
  } else if (size_ > 0) {
    cuda_part<CardArrays>().release(first_, size_);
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
  if (device_ == Device::cuda) return cuda_part<CardArrays>().set_to_zero(*this);
  std::ranges::fill(*this, 0.0);
}

bool DeviceArray::equals(const DeviceArray& other) const {
  return std::ranges::equal(*this, other);
}

}  // namespace mirrorflow
