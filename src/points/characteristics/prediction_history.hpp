#pragma once

#include <vector>

namespace mirrorflow {

/// The predictions at the examples after every step so far. Without an interaction they fix the
/// velocity, so that any point can be traced through the past.
struct PredictionHistory {
  static constexpr std::size_t most_numbers = 1 << 21;
  static constexpr std::size_t most_times = 4096;

  std::vector<double> times;
  std::vector<double> predictions;  ///< time by time

  /// By the polynomial through the six nearest steps.
  std::vector<double> at(double time) const;
};

}  // namespace mirrorflow
