#pragma once

#include <cstdint>
#include <numbers>

#include "core/passes.hpp"

namespace mirrorflow::passes {

using Words = std::array<std::uint64_t, 4>;

/// Philox4x64 with ten rounds: Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as
/// 1, 2, 3" (2011). Each round multiplies two words to 128 bits, and the key advances by the
/// fractions of the golden ratio and of the square root of 3.
MIRRORFLOW_POINTWISE Words philox(Words x, std::array<std::uint64_t, 2> key) {
  using Product = unsigned __int128;
  for (int round = 0; round < 10; ++round) {
    const Product first = Product{0xD2E7470EE14C6C93} * x[0];
    const Product second = Product{0xCA5A826395121157} * x[2];
    x = {static_cast<std::uint64_t>(second >> 64) ^ x[1] ^ key[0],
         static_cast<std::uint64_t>(second),
         static_cast<std::uint64_t>(first >> 64) ^ x[3] ^ key[1],
         static_cast<std::uint64_t>(first)};
    key[0] += 0x9E3779B97F4A7C15;
    key[1] += 0xBB67AE8584CAA73B;
  }
  return x;
}

/// An odd multiple of 2⁻⁵³, and so never 0 or 1.
MIRRORFLOW_POINTWISE double to_uniform(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11 | 1)) * 0x1p-53;
}

/// Each axis of the range stands for four of the `size` that the points have. The last two words of
/// the counter go on with the point and with that axis. The numbers come in pairs, so an odd last
/// axis has a partner in `spare`.
MIRRORFLOW_POINTWISE void draw_uniforms(At at, Words counter, std::array<std::uint64_t, 2> key,
                                        int size, double* uniforms, double* spare) {
  const Words bits = philox({counter[0], counter[1], counter[2] + at.k, counter[3] + at.d}, key);
  for (int j = 0; j < 4; ++j) {
    const int d = 4 * at.d + j;
    if (d < size) uniforms[d * at.stride + at.k] = to_uniform(bits[j]);
    if (d == size && j % 2 == 1) spare[at.k] = to_uniform(bits[j]);
  }
}

/// As `normal_many`, in place.
MIRRORFLOW_POINTWISE void box_muller(At at, double* first, double* second) {
  const double radius = std::sqrt(-2 * std::log(first[at.e]));
  const double angle = 2 * std::numbers::pi * second[at.e];
  first[at.e] = radius * std::cos(angle);
  second[at.e] = radius * std::sin(angle);
}

}  // namespace mirrorflow::passes
