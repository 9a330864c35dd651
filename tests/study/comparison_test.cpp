// The two measures on which `compare` rests.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "study/rate.hpp"
#include "study/slices.hpp"

namespace mirrorflow {
namespace {

/// A standard normal density as masses on a grid, stretched and moved.
std::pair<Points, std::vector<double>> normal_grid(double deviation, const Point& mean) {
  constexpr std::size_t side = 201;
  constexpr double spacing = 0.07;
  Points points(side * side, 2);
  std::vector<double> masses(points.size());
  for (std::size_t k = 0; k < points.size(); ++k) {
    const std::size_t row = k / side;
    const Point z{spacing * (k % side - 100.0), spacing * (row - 100.0)};
    points.set(k, {mean[0] + deviation * z[0], mean[1] + deviation * z[1]});
    masses[k] =
        std::exp(-(z[0] * z[0] + z[1] * z[1]) / 2) * spacing * spacing / 2 / std::numbers::pi;
  }
  return {points, masses};
}

TEST(Slices, MatchTheDistancesBetweenNormalDensities) {
  const Communicator self = Communicator::self();
  const auto standard = normal_grid(1, {0, 0});
  const Slices slices(standard.first, standard.second, self);
  const auto distance = [&](double deviation, const Point& mean) {
    const auto other = normal_grid(deviation, mean);
    return slices.distance(other.first, other.second, self);
  };
  EXPECT_NEAR(distance(1, {0, 0}), 0, 1e-10);  // the nodes leave out masses below 1e-13
  // The mean of |cos| is 2/π, and that of |z| is √(2/π). The second shift is off the nodes.
  EXPECT_NEAR(distance(1, {0.3, -0.4}), 0.5 * 2 / std::numbers::pi, 2e-4);
  EXPECT_NEAR(distance(1, {300, 400}), 500 * 2 / std::numbers::pi, 0.2);
  EXPECT_NEAR(distance(3, {0, 0}), 2 * std::sqrt(2 / std::numbers::pi), 1e-3);
}

TEST(Rate, IsExactForAPowerLawAndAbsentWhereThereIsNone) {
  const Rate rate = fit_rate({{10, {3e-1}}, {1000, {-3e-4}}, {100'000, {3e-7}}}).value();
  EXPECT_NEAR(rate.slope, -1.5, 1e-13);
  EXPECT_FALSE(rate.interval);
  EXPECT_FALSE(fit_rate({{10, {1, 2}}}));
  EXPECT_FALSE(fit_rate({{10, {1, 2}}, {20, {0, 0}}}));
}

TEST(Rate, IntervalCoversTheTruthNineteenTimesInTwenty) {
  std::mt19937_64 random(1);
  std::normal_distribution normal;
  for (const int seeds : {4, 8, 32}) {
    constexpr int trials = 2000;
    int covered = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::map<std::size_t, std::vector<double>> errors;
      for (const std::size_t width : {100, 400, 1600}) {
        for (int k = 0; k < seeds; ++k) errors[width].push_back(normal(random) / std::sqrt(width));
      }
      const std::array interval = fit_rate(errors).value().interval.value();
      covered += interval[0] < -0.5 && -0.5 < interval[1] ? 1 : 0;
    }
    EXPECT_NEAR(1.0 * covered / trials, 0.95, 0.025) << seeds << " seeds";
  }
}

}  // namespace
}  // namespace mirrorflow
