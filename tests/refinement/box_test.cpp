#include "refinement/box.hpp"

#include <fmt/core.h>

#include <cmath>

#include "points/random.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

const std::string still = R"([energy]
weight_decay = 1e-9
[initial]
type = "gaussian"
[time]
end = 1
)";

Region box_of(const Strings& overrides, const std::string& text = still) {
  Case problem = parse_case(text, "case.toml", overrides);
  const Communicator ranks = Communicator::self();
  Console console(ranks, true);
  return with_box(problem, {ranks, console}).mesh.box.value();
}

/// A normal density has 1e-6 beyond 4.75 deviations. Beyond 7.5 the cells would be wasted.
void expect_holds_normal(double side, double mean, double deviation) {
  EXPECT_GT(std::abs(side - mean), 4.75 * deviation);
  EXPECT_LT(std::abs(side - mean), 7.5 * deviation);
}

TEST(Box, HoldsGaussiansOfAnyPlaceAndScale) {
  for (int trial = 0; trial < 6; ++trial) {
    const auto u = Random(7, 0)(Stream::start, trial, 0);
    const double mean = 200 * u[0] - 100;
    const double deviation = std::pow(10.0, 4 * u[1] - 3);
    const Region box = box_of(
        {fmt::format("initial.mean=[{}, 0]", mean), fmt::format("initial.std={}", deviation)});
    expect_holds_normal(box.lower[0], mean, deviation);
    expect_holds_normal(box.upper[0], mean, deviation);
    expect_holds_normal(box.upper[1], 0, deviation);
    EXPECT_EQ(box.lower[1], -box.upper[1]);
  }
}

TEST(Box, FollowsDriftAndExpansion) {
  // θ₁ grows as exp(t), and θ₂ moves at speed 3.
  const Region box = box_of({"energy.confinement=-theta1^2/2 - 3*theta2", "time.end=2"});
  expect_holds_normal(box.upper[0], 0, std::exp(2));
  expect_holds_normal(box.lower[1], 0, 1);
  expect_holds_normal(box.upper[1], 6, 1);
}

TEST(Box, AllowsForTheTemperature) {
  const Region heat = box_of({"energy.temperature=2", "initial.std=0.01"});
  expect_holds_normal(heat.lower[0], 0, 2);
  expect_holds_normal(heat.upper[1], 0, 2);
  // Stiff, and far longer than the scout has steps for.
  const Region settled = box_of(
      {"energy.temperature=9", "energy.weight_decay=100", "initial.std=0.1", "time.end=1000"});
  EXPECT_GT(settled.upper[0], 4.75 * 0.3);
  EXPECT_LT(settled.upper[0], 10 * 0.3);
}

TEST(Box, AllowsForTheInteraction) {
  // The limit is the unit disc.
  const Region box =
      box_of({"energy.interaction=r^2/2 - log(r)", "initial.std=0.05", "time.end=6"});
  for (const double side : {-box.lower[0], -box.lower[1], box.upper[0], box.upper[1]}) {
    EXPECT_GT(side, 1.02);
    EXPECT_LT(side, 1.6);
  }
}

TEST(Box, FindsAFormula) {
  const Region box =
      box_of({"initial.type=formula", "initial.density=exp(-(theta1 - 30)^2/0.02 - theta2^2/8)"});
  expect_holds_normal(box.lower[0], 30, 0.1);
  expect_holds_normal(box.upper[0], 30, 0.1);
  expect_holds_normal(box.upper[1], 0, 2);
}

TEST(Box, StaysInsideTheDomain) {
  const Strings square{"potential.type=bit", "initial.type=uniform", "initial.lower=0",
                       "initial.upper=1"};
  const Region primal = box_of(square);
  EXPECT_GT(primal.lower[0], 0);
  EXPECT_LT(primal.lower[0], 1e-4);
  EXPECT_LT(primal.upper[1], 1);
  EXPECT_GT(primal.upper[1], 1 - 1e-4);

  const Region mirror = box_of(
      {"potential.type=burg", "initial.mean=1", "initial.std=0.1", "mesh.coordinates=mirror"});
  EXPECT_LT(mirror.lower[0], -1 / (1 - 0.475));
  EXPECT_GT(mirror.upper[0], -1 / (1 + 0.475));
  EXPECT_LT(mirror.upper[0], 0);
}

TEST(Box, SaysWhatToChangeWhereThereIsNone) {
  const auto refused = [](const Strings& overrides, const Diagnostic& cause) {
    return refuses([&] { box_of(overrides); }, cause);
  };
  EXPECT_TRUE(refused({"potential.type=simplex", "initial.mean=0.33", "initial.std=0.05"},
                      {Code::bad_mesh, {{"coordinates", "mirror"}}}));
  EXPECT_TRUE(refused({"mesh.boundary=periodic"}, {Code::missing_key, {{"key", "mesh.lower"}}}));
  EXPECT_TRUE(refused({"initial.type=formula", "initial.density=1"},
                      {Code::bad_start, {{"cure_key", "mesh.lower"}, {"reach", 4096}}}));
  EXPECT_TRUE(refused({"initial.type=formula", "initial.density=1 - theta1^2"},
                      {Code::bad_start, {{"key", "initial.density"}, {"cure_key", "mesh.lower"}}}));
}

}  // namespace
}  // namespace mirrorflow
