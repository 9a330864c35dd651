// The parts of a noisy step, against the laws that they must have.
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "points/characteristics/axis_crossing.hpp"
#include "points/characteristics/balanced_normals.hpp"
#include "points/characteristics/brownian_path.hpp"

namespace mirrorflow {
namespace {

TEST(BrownianPath, ThePiecesAddUpToTheWholeInAnyOrder) {
  BrownianPath path(3, 1, 0, 5, 3);
  const Points whole = path.normals({0.25, 0, 0});
  std::vector<double> sums(whole.coordinates.size());
  for (const std::uint64_t index : {5, 0, 1, 7, 6, 2, 3, 4}) {
    const Points& piece = path.normals({0.25, 3, index});
    for (std::size_t e = 0; e < sums.size(); ++e) sums[e] += piece.coordinates[e] / std::sqrt(8);
    // Another rank has only the last two points.
    EXPECT_EQ(BrownianPath(3, 1, 3, 2, 3).normals({0.25, 3, index})[1], piece[4]);
  }
  for (std::size_t e = 0; e < sums.size(); ++e) EXPECT_NEAR(sums[e], whole.coordinates[e], 1e-13);
  EXPECT_NE(path.normals({0.5, 0, 0})[0], whole[0]);
}

// ω is a martingale, and the square of a Bessel process grows at the rate of its dimension.
TEST(AxisCrossing, AStepHasTheMomentsOfABesselProcess) {
  for (const double exponent : {0.2, 0.5, 1.0, 2.0, 10.0}) {
    const AxisCrossing law(exponent, Device::cpu);
    const passes::CrossingTable crossing = law.table();
    for (const double x : {0.0, 0.01, 0.3, 1.0, 2.5, 5.9}) {
      const double omega = std::pow(x, crossing.power);
      double mean = 0;
      double square = 0;
      for (int node = -6000; node <= 6000; ++node) {
        const double z = 1e-3 * node;
        const double weight = 1e-3 * std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
        const double change = crossing.change(omega, z);
        mean += weight * change;
        square += weight * std::pow(std::abs(omega + change), 2 / crossing.power);
      }
      EXPECT_NEAR(mean, 0, 1e-5) << exponent << ' ' << x;
      EXPECT_NEAR(square - x * x, 2 * exponent / (exponent + 1), 0.03) << exponent << ' ' << x;
    }
  }
}

TEST(BalancedNormals, EachPointKeepsItsVarianceAndTheMeansLoseTheirs) {
  constexpr std::size_t count = 300;
  constexpr int trials = 2000;
  BrownianPath path(1, 0, 0, count, 1);
  const Points places = path.normals({-1, 0, 0});
  DeviceArray masses(count);
  for (std::size_t k = 0; k < count; ++k) masses[k] = (k % 2 == 0 ? 0.8 : 1.2) / count;
  std::vector<double> variances(count);
  double scatter = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const Points normals =
        Balance{masses, count, Communicator::self()}(places, path.normals({1.0 * trial, 0, 0}));
    double mean = 0;
    for (std::size_t k = 0; k < count; ++k) {
      variances[k] += std::pow(normals.coordinates[k], 2) / trials;
      mean += masses[k] * std::sin(places.coordinates[k]) * normals.coordinates[k];
    }
    scatter += mean * mean / trials;
  }
  for (const double variance : variances) EXPECT_NEAR(variance, 1, 0.15);
  // For independent normals it is about 0.43 / count.
  EXPECT_LT(scatter * count, 0.01);
}

}  // namespace
}  // namespace mirrorflow
