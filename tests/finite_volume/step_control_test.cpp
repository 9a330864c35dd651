#include "finite_volume/step_control.hpp"

#include <cmath>
#include <random>

#include "support/cases.hpp"

namespace mirrorflow {
namespace {

struct Solved {
  double y = 1;
  long steps = 0;
  long retaken = 0;
};

/// Heun's method on y′ = λy up to time.end, from a state that knows nothing of λ.
Solved follow_exponential(const Case& problem, double lambda) {
  const StepControl control(problem);
  StepperState state;
  Solved solved;
  while (state.time < problem.times().end) {
    const Step step = next_step(problem, state.time, control.longest_step(state, {}));
    const double z = lambda * step.size;
    const double next = solved.y * (1 + z + z * z / 2);
    const double larger = std::max(std::abs(next), std::abs(solved.y));
    const Changes changes{.velocity = {std::abs(lambda) * larger,
                                       std::abs(next - solved.y) / larger / step.size, true}};
    if (!control.accepts(changes, step, state)) {
      ++solved.retaken;
      continue;
    }
    control.remember(changes, step, state);
    state.time = step.end;
    solved = {next, solved.steps + 1, solved.retaken};
  }
  return solved;
}

TEST(StepControl, AGrowingModeGainsTheToleranceInEachUnitOfItsLogarithm) {
  for (const std::string tolerance : {"1e-3", "1e-5", "1e-7"}) {
    for (const double lambda : {0.5, 10.0}) {
      const Solved solved =
          follow_exponential(small_case_with({"time.tolerance=" + tolerance}), lambda);
      const double error = std::abs(solved.y / std::exp(4 * lambda) - 1);
      EXPECT_NEAR(error / (4 * lambda * std::stod(tolerance)), 1, 0.15) << tolerance;
      EXPECT_LT(solved.retaken, 10);
    }
  }
}

TEST(StepControl, StepsGrowAsAModeDiesAwayButNotInPicardsSweeps) {
  const Solved marched = follow_exponential(small_case_with({"time.tolerance=1e-5"}), -5);
  const Solved swept =
      follow_exponential(small_case_with({"time.tolerance=1e-5", "time.method=picard"}), -5);
  const double even_steps = 20 / std::sqrt(6e-5);
  EXPECT_NEAR(swept.steps, even_steps, 0.02 * even_steps);
  EXPECT_LT(marched.steps, even_steps / 3);
  EXPECT_NEAR(marched.y / std::exp(-20), 1, 0.01);
}

TEST(StepControl, KeepsThePositivityBoundAndTheLongestStep) {
  const StepControl control(small_case_with({"scheme.cfl=0.5", "time.max_step=3"}));
  const StepperState state{.rate = 10, .peak_rate = 10};
  EXPECT_NEAR(control.longest_step(state, {}), 0.05, 1e-9);
  EXPECT_NEAR(control.longest_step(state, {2, 0}), 0.1, 1e-9);
  EXPECT_NEAR(control.longest_step(state, {2, 50}), 0.01, 1e-9);
  EXPECT_EQ(control.longest_step(state, {INFINITY, 0}), 3);
  EXPECT_NEAR(control.longest_step({.rate = 0.1, .peak_rate = 10}, {}), 4 * 0.05, 1e-9);
}

TEST(StepControl, JudgesNeitherAJumpNorAChangeThatIsLostInRounding) {
  const StepControl control(small_case_with({}));
  StepperState state;
  EXPECT_TRUE(control.accepts({.diffusion = {1, 1e3, true}}, {0, 1, 1, true}, state));
  EXPECT_TRUE(control.accepts({.diffusion = {1, 1e3, false}}, {0, 1, 1}, state));
  EXPECT_EQ(state.diffusion.rate, 0);
  EXPECT_FALSE(control.accepts({.diffusion = {1, 1e3, true}}, {0, 1, 1}, state));
  EXPECT_DOUBLE_EQ(control.longest_step(state, {}), control.largest_change() / 1e3);
}

TEST(StepControl, EvenStepsMeetEachOutputTimeExactly) {
  const Case problem = small_case_with({});
  std::mt19937 generator(1);
  for (int trial = 0; trial < 200; ++trial) {
    const double longest = std::exp(std::uniform_real_distribution(-5.0, 2.0)(generator));
    const double count = std::ceil(2 / longest);
    double time = 0;
    for (const double output : {2, 4}) {
      for (int k = 0; k < count; ++k) {
        const Step step = next_step(problem, time, longest);
        ASSERT_NEAR(step.size, 2 / count, 1e-12);
        time = step.end;
      }
      ASSERT_EQ(time, output);
    }
  }
}

}  // namespace
}  // namespace mirrorflow
