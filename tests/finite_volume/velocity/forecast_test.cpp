#include <fmt/core.h>

#include "support/solving.hpp"

namespace mirrorflow {
namespace {

/// A velocity that is the same everywhere moves the mean by its integral. Without a limiter the
/// mesh adds nothing to that, so what error remains is the forecast's.
std::unique_ptr<Upwind> carried_by(const std::string& speed, double step) {
  return solved(
      parse_case(fmt::format("velocity = {{ type = 'formula', v1 = '{}', v2 = '0' }}\n"
                             "initial = {{ type = 'gaussian', std = 0.4 }}\n"
                             "mesh = {{ lower = -5, upper = 5, cells = [64, 16] }}\n"
                             "scheme.limiter = 'none'\n"
                             "time = {{ end = 1, max_step = {} }}\n",
                             speed, step)));
}

TEST(Forecast, FollowsASmoothVelocityToThirdOrderWithFewCorrections) {
  const auto coarse = carried_by("exp(t)", 0.04);
  const auto fine = carried_by("exp(t)", 0.02);
  const auto error = [](const Upwind& solver) {
    return solver.measure().mean[0] - std::expm1(1.0);
  };
  EXPECT_NEAR(std::log2(error(*coarse) / error(*fine)), 3, 0.2);
  EXPECT_LE(fine->stepper().state().corrected, 2);
}

TEST(Forecast, RetakesTheStepsAroundASuddenTurn) {
  // The turn is in the middle of a step. Left to the forecast, the mean would be off by that step.
  const auto solver = carried_by("tanh(1000 * (0.51 - t))", 0.02);
  EXPECT_GE(solver->stepper().state().corrected, 1);
  EXPECT_NEAR(solver->measure().mean[0], 0.51 - 0.49, 1e-3);
}

}  // namespace
}  // namespace mirrorflow
