// Strong-stability-preserving Runge–Kutta methods, as convex blends of forward Euler steps.
#pragma once

#include <vector>

namespace mirrorflow {

struct RungeKutta {
  /// array[out] = keep · array[base] + (1 − keep) · (the stage's Euler step).
  struct Result {
    int out = 0;  ///< 0, the state at the start, is never written: here it means no result
    int base = 0;
    double keep = 0;
  };
  struct Stage {
    int in = 0;
    double time = 0;  ///< as fractions of the whole step
    double step = 1;
    Result result;
    Result second_output{};
  };

  std::vector<Stage> stages;
  int arrays = 0;
  /// The whole step over its longest Euler step.
  double step_bound_factor = 1;
};

/// Forward Euler, Heun's method, or Spiteri and Ruuth's five stages of order 4.
RungeKutta runge_kutta(int order);

}  // namespace mirrorflow
