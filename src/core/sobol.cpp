#include "core/sobol.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <boost/math/special_functions/erf.hpp>
#include <boost/random/sobol.hpp>
#include <numbers>
#include <vector>

namespace mirrorflow {
namespace {

constexpr int digits = 30;
/// The 64 bits of one hash serve the 63 nodes of six levels of the binary tree of digits.
constexpr int levels = 6;

std::uint64_t hash(std::uint64_t value, std::uint64_t key) {
  const std::array words{value, key};
  return XXH3_64bits(words.data(), sizeof words);
}

/// Flips each digit by a random bit that depends on all the digits before it.
double scrambled(std::uint32_t fraction, std::uint64_t key) {
  // The digits behind a 1, which marks the number of those that a shift leaves.
  const std::uint64_t path = (std::uint64_t{1} << 32 | fraction) >> (32 - digits);
  std::uint64_t result = path ^ std::uint64_t{1} << digits;
  for (int left = digits; left > 0; left -= levels) {
    const std::uint64_t flips = hash(path >> left, key);
    const unsigned leaf = (path >> (left - levels) & 63) | 64;
    for (int k = 0; k < levels; ++k)
      result ^= (flips >> (leaf >> (levels - k)) & 1) << (left - 1 - k);
  }
  // The remaining digits are all zero, so their flips are just random.
  constexpr int rest = 52 - digits;
  return (static_cast<double>(result << rest | hash(path, key) >> (64 - rest)) + 0.5) * 0x1p-52;
}

}  // namespace

struct ScrambledSobol::Engine {
  boost::random::sobol_engine<std::uint32_t, 32> sequence;
  std::vector<std::uint64_t> keys{};
  bool at_origin = true;  // the first point, which Boost leaves out
};

ScrambledSobol::ScrambledSobol(std::size_t dimension, std::uint64_t seed, std::uint64_t scrambling)
    : engine_(std::make_unique<Engine>(Engine{decltype(Engine::sequence)(dimension)})) {
  for (std::size_t d = 0; d < dimension; ++d) {
    engine_->keys.push_back(hash(d, hash(scrambling, seed)));
  }
}

ScrambledSobol::~ScrambledSobol() = default;

void ScrambledSobol::next(std::span<double> uniforms) {
  for (std::size_t d = 0; d < engine_->keys.size(); ++d) {
    uniforms[d] = scrambled(engine_->at_origin ? 0 : engine_->sequence(), engine_->keys[d]);
  }
  engine_->at_origin = false;
}

void ScrambledSobol::skip(std::size_t points) {
  if (points == 0) return;
  engine_->sequence.discard((points - (engine_->at_origin ? 1 : 0)) * engine_->keys.size());
  engine_->at_origin = false;
}

double normal_quantile(double probability) {
  namespace policies = boost::math::policies;
  return -std::numbers::sqrt2 *
         boost::math::erfc_inv(2 * probability,
                               policies::policy<policies::promote_double<false>>());
}

}  // namespace mirrorflow
