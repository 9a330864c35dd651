// The steps of the characteristics and their control, on flows whose solutions are known.
#include "points/characteristics/integrator.hpp"

#include <cmath>

#include "points/characteristics/set_up.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

/// Sixteen points of a Gaussian start.
struct Flow {
  explicit Flow(const Strings& overrides)
      : problem(parse_case(
            "initial.type = 'gaussian'\nscheme.method = 'characteristics'\ntime.end = 1\n",
            "case.toml", overrides)),
        dynamics(problem, {1, 16}, Communicator::self(), phases),
        start(first_sets(dynamics, Sampler(problem))) {
    dynamics.evaluate(0, 0, start[0], Detail::jacobian);
  }

  /// For V = Σ θᵢ⁴/4, under which θ(t) = θ / √(1 + 2θ²t): the largest errors in θ and log π.
  std::array<double, 2> quartic_errors(const PointSet& end, double time) const {
    std::array<double, 2> errors{};
    for (std::size_t k = 0; k < 16; ++k) {
      double growth = 0;
      for (int d = 0; d < 2; ++d) {
        const double theta = start[0].thetas[k][d];
        const double shrink = std::sqrt(1 + 2 * theta * theta * time);
        errors[0] = std::max(std::abs(end.thetas[k][d] - theta / shrink), errors[0]);
        growth += 3 * std::log(shrink);
      }
      if (!dynamics.carries_density()) continue;
      errors[1] =
          std::max(std::abs(end.log_densities[k] - start[0].log_densities[k] - growth), errors[1]);
    }
    return errors;
  }

  Phases phases;
  Case problem;
  Dynamics dynamics;
  PointSets start;
};

const std::string quartic = "energy.confinement=(theta1^4 + theta2^4) / 4";

/// Of the error at t = 0.1, from 8 and from 16 equal steps.
double order_of(decltype(explicit_step)* make, const Strings& overrides) {
  Flow flow(overrides);
  ErrorNorm norm(flow.dynamics, 1e-13);
  const std::unique_ptr<TimeStep> step = make(flow.dynamics, norm);
  const auto error = [&](int steps) {
    PointSets now = flow.start;
    PointSets next = now;
    for (int k = 0; k < steps; ++k) {
      EXPECT_TRUE(
          std::isfinite(step->take(now, 0.1 * k / steps, 0.1 * (k + 1) / steps, next).error));
      std::swap(now, next);
    }
    return flow.quartic_errors(now[0], 0.1)[0];
  };
  return std::log2(error(8) / error(16));
}

TEST(TimeStep, EachPairHasItsOrder) {
  EXPECT_GT(order_of(explicit_step, {quartic}), 4.7);
  EXPECT_NEAR(order_of(explicit_step, {quartic, "time.tolerance=0.01"}), 4, 0.3);
  // The kink lies where no point is.
  EXPECT_NEAR(order_of(explicit_step, {quartic + " + max(theta1 - 50, 0)"}), 3, 0.3);
  EXPECT_NEAR(order_of(implicit_step, {quartic}), 4, 0.3);
}

TEST(TimeStep, TheStabilisedPairDampsUpToItsLimit) {
  Flow flow({"energy.weight_decay=1", "time.tolerance=0.01"});
  ErrorNorm norm(flow.dynamics, 0.01);
  const std::unique_ptr<TimeStep> step = explicit_step(flow.dynamics, norm);
  const auto growth = [&](double length) {
    PointSets next = flow.start;
    step->take(flow.start, 0, length, next);
    return std::abs(next[0].thetas[1][0] / flow.start[0].thetas[1][0]);
  };
  for (int tenths = 10; tenths <= 95; ++tenths) EXPECT_LT(growth(tenths / 10.0), 0.81) << tenths;
  EXPECT_GT(growth(10), 1);
}

TEST(PointIntegrator, TheErrorFollowsTheTolerance) {
  for (const double tolerance : {1e-4, 1e-6, 1e-8}) {
    Flow flow({quartic});
    PointIntegrator integrator(flow.dynamics, tolerance);
    ASSERT_TRUE(integrator.restart(flow.start));
    while (integrator.state().time < 1) integrator.advance(1);
    EXPECT_EQ(integrator.state().time, 1);
    const auto [in_theta, in_density] = flow.quartic_errors(integrator.sets()[0], 1);
    EXPECT_LT(in_theta, 10 * tolerance);
    EXPECT_GT(in_theta, tolerance / 100);
    // The curvature comes from differences, which have about seven digits.
    EXPECT_LT(in_density, 30 * tolerance + 1e-6);
  }
}

TEST(PointIntegrator, AShortenedStepEndsOnTheSolution) {
  Flow flow({quartic});
  PointIntegrator integrator(flow.dynamics, 1e-8);
  ASSERT_TRUE(integrator.restart(flow.start));
  integrator.advance(1);
  const double time = integrator.state().time / 3;
  integrator.shorten_step(time);
  EXPECT_EQ(integrator.state().step, 1);
  EXPECT_LT(flow.quartic_errors(integrator.sets()[0], time)[0], 1e-9);
}

TEST(PointIntegrator, ALooseToleranceStillCarriesTheDensity) {
  Flow flow({quartic, "time.tolerance=1e-4"});
  PointIntegrator integrator(flow.dynamics, 1e-4);
  ASSERT_TRUE(integrator.restart(flow.start));
  while (integrator.state().time < 1) integrator.advance(1);
  const auto [in_theta, in_density] = flow.quartic_errors(integrator.sets()[0], 1);
  EXPECT_LT(in_theta, 1e-3);
  EXPECT_LT(in_density, 3e-3);
}

// Explicit steps would need about two million evaluations.
TEST(PointIntegrator, AStiffFlowGetsImplicitSteps) {
  Flow flow({"energy.confinement=(1e6 * theta1^2 + theta2^2) / 2"});
  PointIntegrator integrator(flow.dynamics, 1e-6);
  ASSERT_TRUE(integrator.restart(flow.start));
  while (integrator.state().time < 1 && integrator.state().evaluations < 1500)
    integrator.advance(1);
  EXPECT_EQ(integrator.state().time, 1);
  for (std::size_t k = 0; k < 16; ++k) {
    EXPECT_NEAR(integrator.sets()[0].thetas[k][0], 0, 1e-9);
    EXPECT_NEAR(integrator.sets()[0].thetas[k][1], flow.start[0].thetas[k][1] / std::exp(1), 1e-5);
  }
}

}  // namespace
}  // namespace mirrorflow
