#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/communicator.hpp"
#include "core/device.hpp"

namespace mirrorflow {

/// A place in the array that some rank holds.
struct Address {
  int rank = 0;
  std::size_t offset = 0;
};

/// A fixed pattern of copies from any rank's array into this rank's.
class Exchange {
 public:
  struct Copy {
    Address from;
    std::size_t to = 0;
    int count = 1;  ///< of the values that follow each other on both sides
  };

  /// The arrays are in the memory of the device, and only what other ranks need leaves it.
  Exchange(const Communicator& ranks, const std::vector<Copy>& copies, Device device);

  /// The two arrays may be the same one if no place is both read and written.
  void operator()(const double* source, double* target) const;

 private:
  struct Plan;
  std::shared_ptr<Plan> plan_;
  Communicator ranks_;
  Device device_;
};

}  // namespace mirrorflow
