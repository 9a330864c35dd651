#pragma once

#include <array>
#include <cstdint>

#include "core/point.hpp"

namespace mirrorflow {

/// What a random number is for.
enum class Stream : std::uint64_t { start, example, partner, noise, matrix };

/// Philox4x64-10. A draw is a function of its key and its counter alone, so it is the same on any
/// rank, in any order.
class Random {
 public:
  /// Problems of different sizes get independent draws from one seed.
  Random(std::uint64_t seed, std::uint64_t size) : seed_(seed), size_(size) {}

  using Four = std::array<double, 4>;

  /// Uniform numbers in (0, 1), for the counter (stream, first, second, third).
  Four operator()(Stream stream, std::uint64_t first, std::uint64_t second,
                  std::uint64_t third = 0) const;
  /// Any number of them, with the last word of the counter running from 0.
  void fill(Stream stream, std::uint64_t first, std::uint64_t second,
            std::span<double> uniforms) const;

  /// Standard normal numbers for the particles from `first` on, at one step.
  void fill_normal(std::uint64_t step, std::uint64_t first, Points& normals) const;

 private:
  std::uint64_t seed_;
  std::uint64_t size_;
};

}  // namespace mirrorflow
