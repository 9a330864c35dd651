#include "finite_volume/fluxes/runge_kutta.hpp"

#include <algorithm>

namespace mirrorflow {

RungeKutta runge_kutta(int order) {
  if (order == 1) return {{{0, 0, 1, {1}}}, 2};
  if (order == 2) return {{{0, 0, 1, {1}}, {1, 1, 1, {2, 0, 0.5}}}, 3};

  // Rounded so that keep and 1 − keep add up to exactly 1, or the mass would drift.
  const auto keeping = [](double take) { return 1 - (1 - (1 - take)); };
  const auto stage = [&](int in, double time, double take, double slope, int out, int base) {
    return RungeKutta::Stage{in, time, slope / take, {out, base, keeping(take)}};
  };
  RungeKutta method{{stage(0, 0, 1, 0.391752226571890, 1, 0),
                     stage(1, 0.391752226571890, 0.555629506348765, 0.368410593050371, 2, 0),
                     stage(2, 0.586079689311540, 0.379898148511597, 0.251891774271694, 1, 0),
                     stage(1, 0.474542363121400, 0.821920045606868, 0.544974750228521, 3, 0),
                     stage(3, 0.935010630967653, 0.386708617503269, 0.226007483236906, 1, 2)},
                    4};
  // The last stage blends in the second stage's result and the fourth's Euler step.
  method.stages[3].second_output = {2, 2, keeping(0.096059710526147 / (1 - 0.386708617503269))};
  method.step_bound_factor =
      1 / std::max_element(method.stages.begin(), method.stages.end(), [](auto a, auto b) {
            return a.step < b.step;
          })->step;
  return method;
}

}  // namespace mirrorflow
