#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

namespace mirrorflow {

enum class Device : int;  // in core/device.hpp

/// The most doubles in a vector register. Rows that kernels read are padded to a multiple of it.
inline constexpr int widest_vector = 8;

constexpr int padded(int count) {
  return (count + widest_vector - 1) / widest_vector * widest_vector;
}

/// Doubles on the CPU, which is the default, or on a card, aligned for vectors. A copy is made
/// where its source is. The host may read and write those on a card too, but their pages then cross
/// to it.
class DeviceArray {
 public:
  using value_type = double;
  using iterator = double*;
  using const_iterator = const double*;

  DeviceArray() = default;
  /// Of zeros. On the CPU, a page of a large one costs memory only once it is used.
  explicit DeviceArray(std::size_t count, Device device = {}) : DeviceArray(count, device, true) {}
  /// Whose entries are still to be written.
  static DeviceArray blank(std::size_t count, Device device) { return {count, device, false}; }
  /// A copy of numbers that are on the CPU or on that device.
  DeviceArray(std::span<const double> numbers, Device device);
  DeviceArray(const std::vector<double>& numbers) : DeviceArray(numbers, Device{}) {}
  DeviceArray(std::initializer_list<double> numbers) : DeviceArray(std::span(numbers), Device{}) {}
  operator std::vector<double>() const;

  DeviceArray(const DeviceArray& other) : DeviceArray(other, other.device_) {}
  DeviceArray(DeviceArray&& other) noexcept { swap(other); }
  DeviceArray& operator=(const DeviceArray& other);
  DeviceArray& operator=(DeviceArray&& other) noexcept {
    DeviceArray(std::move(other)).swap(*this);
    return *this;
  }
  ~DeviceArray();

  Device device() const { return device_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  double* data() { return first_; }
  const double* data() const { return first_; }
  double* begin() { return first_; }
  const double* begin() const { return first_; }
  double* end() { return first_ + size_; }
  const double* end() const { return first_ + size_; }
  double& operator[](std::size_t k) { return first_[k]; }
  const double& operator[](std::size_t k) const { return first_[k]; }
  friend bool operator==(const DeviceArray& first, const DeviceArray& second) {
    return first.equals(second);
  }

  /// New entries are zero.
  void resize(std::size_t count);
  /// Copies numbers from the CPU or from its own device to the entries from `first` on.
  void put(std::span<const double> numbers, std::size_t first = 0);
  void set_to_zero();

 private:
  DeviceArray(std::size_t count, Device device, bool zeroed);
  bool equals(const DeviceArray& other) const;
  void swap(DeviceArray& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(first_, other.first_);
    std::swap(size_, other.size_);
    std::swap(device_, other.device_);
  }

  void* memory_ = nullptr;
  double* first_ = nullptr;
  std::size_t size_ = 0;
  Device device_{};
};

}  // namespace mirrorflow
