// Each term of the velocity, and each of its quick ways, against formulas that are written out
// here.
#include "velocity/velocity.hpp"

#include <cmath>
#include <random>

#include "support/cases.hpp"

namespace mirrorflow {
namespace {

using Pair = std::array<double, 2>;

/// A velocity, and the trace of Φ's Hessian.
struct Exact {
  Pair velocity{};
  double trace = 0;
};

Case case_with(const Strings& overrides) {
  return parse_case("initial.type = 'gaussian'\ntime.end = 1\n", "case.toml", overrides);
}

PointSet random_points(std::size_t count) {
  std::mt19937 generator(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  PointSet set{.masses = DeviceArray(count), .thetas = Points(count, 2)};
  for (double& entry : set.thetas.coordinates) entry = uniform(generator);
  for (std::size_t k = 0; k < count; ++k) set.masses[k] = (k % 2 == 0 ? 0.5 : 1.5) / count;
  return set;
}

/// Evaluates the set at t = 0.5.
template <class Function>
void expect_velocity(Velocity& velocity, PointSet& set, const Function& exact, double tolerance,
                     double trace_tolerance) {
  InverseHessian identity{Points(1, 2)};
  identity.diagonal.coordinates = {1, 1};
  Curvature curvature{identity, true, Points(0, 2), std::vector<double>(set.masses.size())};
  velocity.evaluate(0.5, set, {.curvature = &curvature});
  for (std::size_t k = 0; k < set.masses.size(); ++k) {
    const Exact wanted = exact(set.thetas[k]);
    for (int d = 0; d < 2; ++d) ASSERT_NEAR(set.velocities[k][d], wanted.velocity[d], tolerance);
    ASSERT_NEAR(curvature.rest[k], wanted.trace, trace_tolerance);
  }
}

TEST(Velocity, APrescribedOneIsTakenAtItsTime) {
  const Case problem =
      case_with({"velocity={type = 'formula', v1 = 't * theta1^2', v2 = 'theta1'}"});
  Velocity velocity(problem, {10});
  PointSet set = random_points(10);
  const auto exact = [](const Point& x) { return Exact{{x[0] * x[0] / 2, x[0]}, -x[0]}; };
  expect_velocity(velocity, set, exact, 1e-15, 1e-9);
}

TEST(Velocity, WeightDecayAndConfinementAddUp) {
  const Case problem = case_with({"energy={weight_decay = '4 * t', confinement = 't * theta1^4'}"});
  Velocity velocity(problem, {10});
  PointSet set = random_points(10);
  const auto exact = [](const Point& x) {
    return Exact{{-2 * x[0] - 2 * std::pow(x[0], 3), -2 * x[1]}, 4 + 6 * x[0] * x[0]};
  };
  expect_velocity(velocity, set, exact, 1e-14, 1e-13);
}

// The exact second derivative of this quotient has no right digit at 1e-9.
TEST(Velocity, AConfinementKeepsItsCurvatureBesideARemovableSingularity) {
  const Case problem = case_with({"energy.confinement=sin(theta1) / theta1"});
  Velocity velocity(problem, {1});
  PointSet set{.masses = {1}, .thetas = {{1e-9, 1}, 2}};
  expect_velocity(
      velocity, set,
      [](const Point&) {
        return Exact{{0, 0}, -1.0 / 3};
      },
      1e-6, 1e-4);
}

// The kernel is tabulated, to about seven digits. Its second derivative is that of the table.
TEST(Velocity, TheInteractionIsSummedOverAllPairs) {
  const Case problem = case_with({"energy.interaction=exp(-r^2)"});
  Velocity velocity(problem, {30});
  PointSet set = random_points(30);
  double energy = 0;
  std::size_t next = 0;
  const auto exact = [&](const Point& x) {
    Exact sum;
    for (std::size_t k = 0; k < 30; ++k) {
      const Pair z{x[0] - set.thetas[k][0], x[1] - set.thetas[k][1]};
      const double square = z[0] * z[0] + z[1] * z[1];
      const double w = set.masses[k] * std::exp(-square);
      for (int d = 0; d < 2; ++d) sum.velocity[d] += 2 * z[d] * w;
      sum.trace += 4 * (square - 1) * w;
      energy += set.masses[next] * w / 2;
    }
    ++next;
    return sum;
  };
  expect_velocity(velocity, set, exact, 1e-6, 1e-3);
  EXPECT_NEAR(set.interaction_energy, energy, 1e-9);
}

TEST(Velocity, APartnerActsFromItsNearestImageAndASingularForceIsSoftened) {
  for (const std::string kernel : {"-log(r)", "-log(z1^2 + z2^2) / 2"}) {
    const Case problem = case_with(
        {"energy.interaction=" + kernel, "mesh={boundary = 'periodic', lower = 0, upper = 1}"});
    Velocity velocity(problem, {.points = 1, .step = 0.03});
    PointSet set{.masses = {}, .thetas = {{0.1, 0.5}, 2}};
    const Samples partner{2, std::vector{0.9, 0.5}, {}, {2}};
    velocity.evaluate(0, set, {.partners = &partner});
    // At the distance 0.2 the force is 5, and the softening √(1 + (0.03 · 25)²) = 1.25.
    EXPECT_NEAR(set.velocities[0][0], 2 * 5 / 1.25, 1e-5) << kernel;
    EXPECT_EQ(set.velocities[0][1], 0);
  }
}

struct UnitCase {
  const char* name;
  const char* unit;
  double interpolation;
  double tolerance;
  double trace_tolerance;
  /// σ, and with it −∇σ and the trace of its Hessian.
  std::pair<double, Exact> (*at)(const Point& theta, Input x);
};

std::pair<double, Exact> tanh_ridge(const Point& theta, Input x) {
  const double f = std::tanh(theta[0] * x[0] + theta[1] * x[1]);
  const double slope = 1 - f * f;
  return {f, {{-slope * x[0], -slope * x[1]}, -2 * f * slope * (x[0] * x[0] + x[1] * x[1])}};
}

std::pair<double, Exact> relu_ridge(const Point& theta, Input x) {
  const double z = theta[0] * x[0] + theta[1] * x[1];
  return z > 0 ? std::pair{z, Exact{{-x[0], -x[1]}}} : std::pair{0.0, Exact{}};
}

std::pair<double, Exact> bump(const Point& theta, Input x) {
  const Pair z{theta[0] - x[0], theta[1] - x[1]};
  const double square = z[0] * z[0] + z[1] * z[1];
  const double f = std::exp(-square / 2);
  return {f, {{z[0] * f, z[1] * f}, (square - 2) * f}};
}

Case case_of_unit(const std::string& unit) {
  return case_with({"unit=" + unit, "loss.type=squared",
                    "data={type = 'gaussian-mixture', components = [{label = 1, mean = [0.5, 0.2], "
                    "std = 0.5}]}"});
}

TEST(Velocity, EveryWayOfSummingTheRiskGivesItsGradient) {
  constexpr std::size_t count = 2000;
  for (const UnitCase& each : std::initializer_list<UnitCase>{
           {"matrix products", "{type = 'ridge', activation = 'tanh'}", 0, 1e-13, 1e-13,
            tanh_ridge},
           {"lattice", "{type = 'ridge', activation = 'tanh'}", 1e-6, 1e-6, 1e-4, tanh_ridge},
           {"sectors", "{type = 'ridge', activation = 'relu'}", 0, 1e-13, 0, relu_ridge},
           {"any unit", "{type = 'bump', width = 1}", 0, 1e-13, 1e-4, bump}}) {
    SCOPED_TRACE(each.name);
    const Case problem = case_of_unit(each.unit);
    const Samples examples = problem.model().data->quadrature(14);
    Velocity velocity(
        problem, {.points = count, .examples = {examples}, .interpolation = each.interpolation});
    PointSet set = random_points(count);
    std::vector<double> h(examples.size());
    for (std::size_t q = 0; q < h.size(); ++q) {
      for (std::size_t k = 0; k < count; ++k)
        h[q] += set.masses[k] * each.at(set.thetas[k], examples.x(q)).first;
    }
    const auto exact = [&](const Point& theta) {
      Exact sum;
      for (std::size_t q = 0; q < h.size(); ++q) {
        const Exact term = each.at(theta, examples.x(q)).second;
        const double amount = examples.weights[q] * (h[q] - examples.labels[q]);
        for (int d = 0; d < 2; ++d) sum.velocity[d] += amount * term.velocity[d];
        sum.trace += amount * term.trace;
      }
      return sum;
    };
    expect_velocity(velocity, set, exact, each.tolerance, each.trace_tolerance);
    EXPECT_EQ(set.interpolated, each.interpolation > 0);
    double gap = 0;
    for (std::size_t q = 0; q < h.size(); ++q)
      gap += examples.weights[q] * std::abs(set.predictions[q] - h[q]);
    EXPECT_LT(gap, each.tolerance);

    // Predictions that equal the labels leave nothing to learn.
    velocity.evaluate(0, set, {.predictions = examples.labels});
    for (const double entry : set.velocities.coordinates) ASSERT_EQ(entry, 0);
  }
}

TEST(Velocity, ItCountsTheWorkOfTheWayThatItTook) {
  const Case problem = case_of_unit("{type = 'ridge', activation = 'tanh'}");
  Velocity velocity(
      problem,
      {.points = 2000, .examples = {problem.model().data->quadrature(20)}, .interpolation = 1e-5});
  PointSet set = random_points(2000);
  const double direct = velocity.evaluate(0, set, {.direct = true});
  EXPECT_EQ(direct, velocity.seconds(2000, true, false));
  const double narrow = velocity.evaluate(0, set);
  for (double& entry : set.thetas.coordinates) entry *= 2;
  const double wide = velocity.evaluate(0, set);
  ASSERT_TRUE(set.interpolated);
  EXPECT_LT(narrow, wide);
  EXPECT_LT(wide, direct / 2);
}

TEST(Velocity, TheEstimatesOfAllDrawsHaveTheVelocityAsTheirMean) {
  Case problem = case_of_unit("{type = 'ridge', activation = 'tanh'}");
  Problem posed = *problem.posed;
  posed.model.energy = case_with({"energy.interaction=r^2/2"}).model().energy;
  problem.posed = std::make_shared<Problem>(posed);
  const Samples examples = problem.model().data->quadrature(3);
  Velocity velocity(problem, {.points = 6, .examples = {examples}});
  PointSet set = random_points(6);
  set.masses = std::vector(6, 1.0 / 6);
  Points mean(6, 2);
  for (std::size_t q = 0; q < examples.size(); ++q) {
    for (std::size_t k = 0; k < 6; ++k) {
      Draw draw{
          {2, std::vector(examples.x(q).begin(), examples.x(q).end()), {examples.labels[q]}, {1}},
          set.thetas[k].list()};
      velocity.add_estimate(draw, examples.weights[q] / 6, set.thetas, mean);
    }
  }
  velocity.evaluate(0, set);
  for (std::size_t e = 0; e < 12; ++e)
    EXPECT_NEAR(mean.coordinates[e], set.velocities.coordinates[e], 1e-14);
}

}  // namespace
}  // namespace mirrorflow
