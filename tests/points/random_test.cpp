#include "points/random.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

namespace mirrorflow {
namespace {

void expect_from_bits(const Random::Four& uniforms, const std::array<std::uint64_t, 4>& bits) {
  for (std::size_t k = 0; k < bits.size(); ++k) {
    EXPECT_EQ(uniforms[k], std::ldexp(static_cast<double>(bits[k] >> 11 | 1), -53)) << k;
  }
}

// The bits are those of numpy.random.Philox for the same keys and counters.
TEST(Random, IsPhilox) {
  expect_from_bits(
      Random(42, 1000)(Stream::partner, 123456789012, 7),
      {0xdd7b6a9dc37b591d, 0x229239f6570f2f56, 0x191d39d6a7938a91, 0xb6280c03fdff1f83});
  expect_from_bits(
      Random(1'000'000'000'000'000, 0)(Stream::matrix, ~0ULL, 1ULL << 63),
      {0xee0f9a27de5ad6e2, 0x0adce0fdaad2ac7b, 0xd54e6f817b05c0bb, 0xfc59f08e1bf2fbd7});
}

}  // namespace
}  // namespace mirrorflow
