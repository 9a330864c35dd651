// The cloud that finds a mesh's box, on flows that keep a Gaussian one.
#include "points/support.hpp"

#include <cmath>

#include "support/cases.hpp"

namespace mirrorflow {
namespace {

/// A normal density has a millionth of its mass beyond so many deviations.
constexpr double reach = 4.75;

Support support_of(const Strings& overrides) {
  return estimate_support(
      parse_case("initial.type = 'gaussian'\ntime.end = 2\n", "case.toml", overrides), 2);
}

TEST(Cloud, ItsPointsFollowTheFlow) {
  const Support support = support_of({"energy.confinement=(theta1 - 9)^2 / 2"});
  EXPECT_EQ(support.time, 2);
  for (std::size_t k = 0; k < support.samples[0].size(); ++k) {
    const Point from = support.samples.front()[k];
    // The last step may pass the end, by up to a fiftieth of the time.
    ASSERT_NEAR(std::log((from[0] - 9) / (support.samples.back()[k][0] - 9)), 2.02, 0.021);
    EXPECT_EQ(support.samples.back()[k][1], from[1]);
  }
  EXPECT_NEAR(support.region.lower[0], -reach, 0.3);
  EXPECT_NEAR(support.region.upper[0], 9 + (reach - 9) * std::exp(-2), 0.05);
}

TEST(Cloud, ItFindsTheTailsThatNoiseMakes) {
  const Region region = support_of({"energy.temperature=2"}).region;
  for (int d = 0; d < 2; ++d) {
    EXPECT_NEAR(region.upper[d] / (3 * reach), 1, 0.2);
    EXPECT_NEAR(region.lower[d] / (3 * reach), -1, 0.2);
  }
}

}  // namespace
}  // namespace mirrorflow
