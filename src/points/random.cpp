#include "points/random.hpp"

#include <algorithm>
#include <array>

#include "model/vector_math.hpp"

namespace mirrorflow {
namespace {

using Words = std::array<std::uint64_t, 4>;

/// Philox4x64 with ten rounds: Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as
/// 1, 2, 3" (2011). Each round multiplies two words to 128 bits, and the key advances by the
/// fractions of the golden ratio and of the square root of 3.
Words philox(Words x, std::array<std::uint64_t, 2> key) {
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
double to_uniform(std::uint64_t bits) { return static_cast<double>(bits >> 11 | 1) * 0x1p-53; }

}  // namespace

Random::Four Random::operator()(Stream stream, std::uint64_t first, std::uint64_t second,
                                std::uint64_t third) const {
  const Words bits =
      philox({static_cast<std::uint64_t>(stream), first, second, third}, {seed_, size_});
  Four uniforms{};
  for (std::size_t k = 0; k < uniforms.size(); ++k) uniforms[k] = to_uniform(bits[k]);
  return uniforms;
}

void Random::fill(Stream stream, std::uint64_t first, std::uint64_t second,
                  std::span<double> uniforms) const {
  for (std::size_t k = 0; k < uniforms.size(); k += 4) {
    const Four four = (*this)(stream, first, second, k / 4);
    std::copy_n(four.begin(), std::min<std::size_t>(4, uniforms.size() - k), &uniforms[k]);
  }
}

void Random::fill_normal(std::uint64_t step, std::uint64_t first, Points& normals) const {
  const std::size_t count = normals.size();
  const int size = normals.dimension();
  // The numbers come in pairs, so an odd last coordinate has a partner that is not used.
  std::vector<double> unused(size % 2 * count);
  const auto axis = [&](int d) { return d < size ? normals.axis(d) : unused.data(); };
  for (int d = 0; d < size; d += 4) {
    const int used = size - d > 2 ? 4 : 2;
    std::array<double*, 4> axes{};
    for (int j = 0; j < used; ++j) axes[j] = axis(d + j);
    for (std::size_t k = 0; k < count; ++k) {
      const Four uniforms = (*this)(Stream::noise, step, first + k, d / 4);
      for (int j = 0; j < used; ++j) axes[j][k] = uniforms[j];
    }
    for (int j = 0; j < used; j += 2)
      normal_many(count, axes[j], axes[j + 1], axes[j], axes[j + 1]);
  }
}

}  // namespace mirrorflow
