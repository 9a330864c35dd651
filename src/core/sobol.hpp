#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace mirrorflow {

/// Sobol's sequence under nested uniform scrambling (Owen, 1995). Each point is uniform in the open
/// unit cube, and the first 2ᵐ fill it evenly, as do the next 2ᵐ.
class ScrambledSobol {
 public:
  /// Different pairs of `seed` and `scrambling` give independent sequences.
  ScrambledSobol(std::size_t dimension, std::uint64_t seed, std::uint64_t scrambling);
  ~ScrambledSobol();

  void next(std::span<double> uniforms);
  /// Passes over so many points, at no cost.
  void skip(std::size_t points);

 private:
  struct Engine;
  std::unique_ptr<Engine> engine_;
};

/// The z below which a standard normal number lies with the given probability, in (0, 1).
double normal_quantile(double probability);

}  // namespace mirrorflow
