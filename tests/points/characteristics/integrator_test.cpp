// The steps of the characteristics and their control, on flows whose solutions are known.
#include "points/characteristics/integrator.hpp"

#include <cmath>

#include "core/array_sums.hpp"
#include "points/characteristics/gmres.hpp"
#include "points/characteristics/set_up.hpp"
#include "points/characteristics/step_passes.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

/// Some points of a Gaussian start.
struct Flow {
  explicit Flow(const Strings& overrides, std::size_t points = 16)
      : problem(parse_case(
            "initial.type = 'gaussian'\nscheme.method = 'characteristics'\ntime.end = 1\n",
            "case.toml", overrides)),
        dynamics(problem, {1, points}, Communicator::self(), phases),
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

TEST(TimeStep, AChangeOnACuspSolvesItsEquation) {
  for (const double steepness : {0.3, 0.5, 2.0, 7.0}) {
    const auto theta_at = [&](double omega) {
      return 3 * std::copysign(std::pow(std::abs(omega), 1 / (1 + steepness)), omega);
    };
    for (const double from : {0.0, 1e-200, -1e-9, 0.4}) {
      for (const double kappa : {1e-6, 1.0, 1e6}) {
        for (const double wanted : {-2.0, 1e-12, 0.1}) {
          const double theta = theta_at(from);
          const double change = from + kappa * theta - (wanted + kappa * theta_at(wanted));
          const double far = 1;
          double omega = from;
          passes::subtract_on_cusp({}, {steepness, 1, 3, 0.01}, &change, &far, &kappa, &theta,
                                   &omega);
          EXPECT_NEAR(omega, wanted, 1e-10 * std::abs(wanted) + 1e-15);
        }
      }
    }
  }
}

TEST(Gmres, SolvesAnUnsymmetricSystemAcrossRestarts) {
  constexpr std::size_t size = 80;
  int products = 0;
  const auto product = [&](const DeviceArray& x, DeviceArray& y) {
    for (std::size_t i = 0; i < size; ++i) y[i] = 1.3 * x[i] - x[(i + 1) % size];
    ++products;
  };
  // The matrix's inverse is a geometric series in the shift.
  DeviceArray right(size);
  right[size - 1] = 1 - std::pow(1.3, -80);
  DeviceArray found;
  Gmres gmres(Communicator::self());
  EXPECT_FALSE(gmres.solve(product, right, 1e-10, 20, found));
  EXPECT_EQ(products, 20);
  ASSERT_TRUE(gmres.solve(product, right, 1e-10, 400, found));
  for (std::size_t i = 0; i < size; ++i) EXPECT_NEAR(found[i], std::pow(1.3, i - 80.0), 1e-9);
}

// The points have the variances 4 and 1 exactly, and do not move.
TEST(ErrorNorm, AnErrorCountsAgainstTheSpreadOfItsCoordinate) {
  Flow flow({"energy.weight_decay=1", "initial.std=[2, 1]"});
  ErrorNorm norm(flow.dynamics, 1e-3);
  norm.find_scales(flow.start, flow.start);
  Points errors(16, 2);
  std::fill_n(errors.axis(0), 16, 6e-3);
  EXPECT_NEAR(norm.measure(flow.start, {errors.axis(0)}, {}), 3, 1e-12);
  std::fill_n(errors.axis(1), 16, -5e-3);
  EXPECT_NEAR(norm.measure(flow.start, {errors.axis(0)}, {}), 5, 1e-12);
  errors.axis(0)[3] = NAN;
  EXPECT_EQ(norm.measure(flow.start, {errors.axis(0)}, {}), HUGE_VAL);
}

/// After 2^`level` equal steps.
PointSet after_noise(Flow& flow, double end, int level) {
  LangevinStep step(flow.dynamics);
  PointSets now = flow.start;
  PointSets next = now;
  for (unsigned k = 0; k < 1U << level; ++k) {
    step.take(now, std::ldexp(end * k, -level), std::ldexp(end * (k + 1), -level), {0, level, k},
              1e-3, next);
    std::swap(now, next);
  }
  return now[0];
}

const Strings ornstein_uhlenbeck{"energy={weight_decay = 1, temperature = 0.5}", "time.end=2"};

double variance_error(const PointSet& set) {
  return weighted_powers(set.masses, set.thetas)[1] / (0.5 + 0.5 * std::exp(-4)) - 1;
}

TEST(LangevinStep, HasWeakOrderTwo) {
  Flow flow(ornstein_uhlenbeck, 16384);
  const double coarse = variance_error(after_noise(flow, 2, 2));
  EXPECT_NEAR(std::log2(coarse / variance_error(after_noise(flow, 2, 3))), 2, 0.4);
  EXPECT_NEAR(variance_error(after_noise(flow, 2, 6)), 0, 2e-3);
}

// By Itô's formula, pure noise raises the mean of the conjugate θ·ω − ψ at the rate τ d.
TEST(LangevinStep, TheNoiseOfEveryKindOfPotentialHasItsLaw) {
  for (const std::string potential :
       {"'euclidean', scale = 3", "'quadratic', matrix = [[1, 0.6], [0.6, 0.7]]", "'shannon'",
        "'hypentropy'", "'burg'", "'simplex'", "'power', p = 1.3", "'power', p = 4",
        "'norm-squared', p = 1.5", "'norm-squared', p = 3"}) {
    Flow flow({"potential={type = " + potential + "}", "energy.temperature=0.1", "initial.mean=0.3",
               "initial.std=0.03"},
              4096);
    const auto conjugate = [&](const PointSet& set) {
      double sum = dot_product(set.masses, dot_products(set.thetas, set.omegas));
      for (std::size_t k = 0; k < set.masses.size(); ++k)
        sum -= set.masses[k] * flow.problem.model().potential->value(set.thetas[k]);
      return sum;
    };
    const double rise = conjugate(after_noise(flow, 0.25, 4)) - conjugate(flow.start[0]);
    EXPECT_NEAR(rise / (0.1 * 2 * 0.25), 1, 0.03) << potential;
  }
}

TEST(PointIntegrator, WithNoiseTheErrorFollowsTheTolerance) {
  for (const double tolerance : {3e-2, 3e-3}) {
    Flow flow(ornstein_uhlenbeck, 16384);
    PointIntegrator integrator(flow.dynamics, tolerance);
    ASSERT_TRUE(integrator.restart(flow.start));
    while (integrator.state().time < 2) integrator.advance(2);
    EXPECT_NEAR(variance_error(integrator.sets()[0]), 0, tolerance);
    EXPECT_LE(integrator.state().step, 2 / std::sqrt(tolerance));
  }
}

// Under Σ θ⁴ and a weight decay, θ² falls at the rate 1/6 until it rests on the cusp.
TEST(PointIntegrator, ImplicitStepsBringPointsToRestOnACusp) {
  Flow flow({"potential={type = 'power', p = 4}", "energy.weight_decay=1", "time.end=6"}, 64);
  PointIntegrator integrator(flow.dynamics, 1e-5);
  ASSERT_TRUE(integrator.restart(flow.start));
  integrator.propose(0.01, true);
  while (integrator.state().time < 6 && integrator.state().step < 5000) integrator.advance(6);
  EXPECT_GT(integrator.state().implicit_steps, 0);
  for (std::size_t e = 0; e < 128; ++e) {
    const double from = flow.start[0].thetas.coordinates[e];
    EXPECT_NEAR(integrator.sets()[0].thetas.coordinates[e],
                std::copysign(std::sqrt(std::max(from * from - 1, 0.0)), from), 3e-3);
  }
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
