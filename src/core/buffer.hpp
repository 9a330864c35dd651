#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>

namespace mirrorflow {

enum class Device : int;  // in core/device.hpp

/// The most doubles in a vector register. Rows that kernels read are padded to a multiple of it.
inline constexpr int widest_vector = 8;

constexpr int padded(int count) {
  return (count + widest_vector - 1) / widest_vector * widest_vector;
}

/// Zeroed doubles, aligned for vectors, and on huge pages if there are many. For the card they are
/// in managed memory.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t count, Device device = {});

  double* data() { return first_; }
  const double* data() const { return first_; }
  std::size_t size() const { return size_; }

 private:
  struct Free {
    std::pmr::memory_resource* card;  // null on the CPU
    std::size_t bytes;
    void operator()(void* memory) const;
  };
  std::unique_ptr<void, Free> memory_;
  double* first_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace mirrorflow
