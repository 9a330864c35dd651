#include "particles/random.hpp"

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

Uniforms Random::operator()(Stream stream, std::uint64_t first, std::uint64_t second) const {
  const Words bits = philox({static_cast<std::uint64_t>(stream), first, second, 0}, {seed_, size_});
  Uniforms uniforms{};
  for (std::size_t k = 0; k < uniforms.size(); ++k) uniforms[k] = to_uniform(bits[k]);
  return uniforms;
}

void Random::fill_normal(std::uint64_t step, std::uint64_t first, Points& normals) const {
  for (std::size_t k = 0; k < normals.size(); ++k) {
    const Uniforms uniforms = (*this)(Stream::noise, step, first + k);
    normals.set(k, {uniforms[0], uniforms[1]});
  }
  normal_many(normals.size(), normals.axis(0), normals.axis(1), normals.axis(0), normals.axis(1));
}

}  // namespace mirrorflow
