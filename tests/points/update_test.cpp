// The steppers of a training, on one unit in a quadratic bowl, where each has a closed form.
#include "points/update.hpp"

#include <cmath>

#include "support/cases.hpp"

namespace mirrorflow {
namespace {

/// From θ = (1, 2), under a weight decay of 1 unless the overrides say otherwise.
Point after(int updates, decltype(mirror_update)* make, const Training& training,
            const Strings& overrides = {}) {
  const Case problem = parse_case(
      "energy.weight_decay = 1\ninitial.type = 'gaussian'\ntime.end = 9\n", "case.toml", overrides);
  PointSet unit{.masses = {1}, .omegas = Points(1, 2), .thetas = Points(1, 2)};
  unit.thetas.coordinates = {1, 2};
  problem.model().potential->gradient(unit.thetas.coordinates, unit.omegas.coordinates);
  const std::unique_ptr<Update> update = make(problem, training, unit, Communicator::self());
  for (UpdateLog log; log.updates < updates && !log.converged_after; ++log.updates)
    update->take(unit, log);
  return unit.thetas[0];
}

TEST(Update, MirrorDescentUnderTheEntropyMultiplies) {
  const Strings linear{"potential.type=shannon", "initial.mean=9",
                       "energy={confinement = 'theta1 - 3 * theta2'}", "time.learning_rate=2 * t"};
  const Point theta = after(10, mirror_update, {.width = 1, .step = 0.05}, linear);
  EXPECT_NEAR(theta[0], std::exp(-0.25), 1e-13);
  EXPECT_NEAR(theta[1], 2 * std::exp(0.75), 1e-13);
}

// With α = 1/4 and β = 1/4 the recurrence has the double root 1/2, so θₖ = (1 + k/2) θ₀ / 2ᵏ.
TEST(Update, TheHeavyBallIsCriticallyDamped) {
  const Training training{
      .width = 1, .step = 0.25, .optimizer = Optimizer::heavy_ball, .momentum = 0.25};
  EXPECT_NEAR(after(10, local_metric_update, training)[1], 2 * 6.0 / 1024, 1e-16);
}

// With α = 1/4 and β = 1/3 the recurrence has the double root 1/2, and θ₁ = 3θ₀/4.
TEST(Update, NesterovsMethodIsCriticallyDamped) {
  const Training training{
      .width = 1, .step = 0.25, .optimizer = Optimizer::nesterov, .momentum = 1.0 / 3};
  EXPECT_NEAR(after(10, local_metric_update, training)[1], 2 * 6.0 / 1024, 1e-16);
}

// Under a constant force g, the sum of squares is k g², and their average (1 − βᵏ) g².
TEST(Update, AdagradAndRmspropDivideByTheirRoots) {
  const auto moved = [](Optimizer optimizer) {
    const Training training{
        .width = 1, .step = 0.1, .optimizer = optimizer, .decay = 0.5, .damping = 1e-15};
    return after(3, local_metric_update, training, {"energy={confinement = '-7 * theta1'}"})[0] - 1;
  };
  EXPECT_NEAR(moved(Optimizer::adagrad), 0.1 * (1 + std::sqrt(1.0 / 2) + std::sqrt(1.0 / 3)),
              1e-14);
  EXPECT_NEAR(moved(Optimizer::rmsprop),
              0.1 * (std::sqrt(2) + std::sqrt(4.0 / 3) + std::sqrt(8.0 / 7)), 1e-14);
}

// For a linear unit at x = (3, 4) the Fisher matrix is x xᵀ, so with the damping 25 each update
// takes the share α/2 off the residual.
TEST(Update, TheNaturalGradientDividesByTheFisherMatrix) {
  const Training training{
      .width = 1, .step = 0.5, .optimizer = Optimizer::natural_gradient, .damping = 25};
  const Point theta = after(
      4, local_metric_update, training,
      {"energy.weight_decay=0", "loss.type=squared", "unit={type = 'ridge', activation = 'linear'}",
       "data={type = 'gaussian-mixture', components = [{label = 1, mean = "
       "[3, 4], std = 1e-12}]}"});
  EXPECT_NEAR(3 * theta[0] + 4 * theta[1] - 1, 10 * std::pow(0.75, 4), 1e-9);
  EXPECT_NEAR(4 * theta[0] - 3 * theta[1], -2, 1e-9);
}

TEST(Update, AdamMovesByItsStepUnderAConstantForce) {
  const Training training{.width = 1, .step = 0.1, .optimizer = Optimizer::adam, .damping = 1e-15};
  const Point theta =
      after(7, local_metric_update, training, {"energy={confinement = '30 * theta1 - theta2'}"});
  EXPECT_NEAR(theta[0], 0.3, 1e-12);
  EXPECT_NEAR(theta[1], 2.7, 1e-12);
}

TEST(Update, LbfgsFindsTheMinimumOfRosenbrocksFunction) {
  const Point theta =
      after(100, lbfgs_update, {.width = 1},
            {"energy={confinement = '(2 + theta1)^2 + 100 * (theta2 - theta1^2)^2'}"});
  EXPECT_NEAR(theta[0], -2, 1e-7);
  EXPECT_NEAR(theta[1], 4, 1e-7);
}

}  // namespace
}  // namespace mirrorflow
