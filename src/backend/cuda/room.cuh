// What the card's back ends keep there between their calls.
#pragma once

#include <map>
#include <span>

#include "core/cuda/runtime.cuh"
#include "core/device_array.hpp"
#include "model/data.hpp"

namespace mirrorflow::cuda {

/// Floats or doubles on the card.
template <class Real>
class Room {
 public:
  /// What it held may be lost.
  Real* operator()(std::size_t count) {
    const std::size_t doubles = count * sizeof(Real) / sizeof(double) + 1;
    if (storage_.size() < doubles) {
      wait();
      storage_ = DeviceArray::blank(doubles, Device::cuda);
    }
    return reinterpret_cast<Real*>(storage_.data());
  }
  /// With a copy of some of the host's numbers.
  const Real* holding(std::span<const double> numbers) {
    const std::vector<Real> rounded(numbers.begin(), numbers.end());
    Real* first = (*this)(rounded.size());
    check(cudaMemcpy(first, rounded.data(), rounded.size() * sizeof(Real), cudaMemcpyDefault));
    return first;
  }

 private:
  DeviceArray storage_;
};

/// The blocks of rows that have been seen, each row padded with ones to so many weights.
template <class Real>
class KeptRows {
 public:
  const Real* operator()(Inputs block, std::size_t weights) {
    const auto [entry, is_new] = blocks_.try_emplace({block.coordinates.data(), block.size()});
    if (!is_new) return entry->second(0);
    std::vector<double> rows(block.size() * weights, 1);
    for (std::size_t q = 0; q < block.size(); ++q)
      std::copy(block[q].begin(), block[q].end(), &rows[q * weights]);
    return entry->second.holding(rows);
  }

 private:
  std::map<std::pair<const double*, std::size_t>, Room<Real>> blocks_;
};

}  // namespace mirrorflow::cuda
