#include "velocity/cross_approximation.hpp"

#include <gtest/gtest.h>

#include <random>

namespace mirrorflow {
namespace {

/// The first examples all lie at one end of the first input, as in a sorted table.
TEST(Representatives, KeepTheMeanAlongEveryInputOfASortedTable) {
  constexpr std::size_t count = 20000;
  for (std::size_t inputs = 1; inputs <= 3; ++inputs) {
    std::mt19937 generator(1);
    Samples samples{inputs, {}, std::vector<double>(count), std::vector(count, 1.0 / count)};
    for (std::size_t q = 0; q < count; ++q) {
      samples.coordinates.edit().push_back(static_cast<double>(q) / count);
      for (std::size_t d = 1; d < inputs; ++d)
        samples.coordinates.edit().push_back(std::uniform_real_distribution()(generator));
    }
    const Samples chosen = representatives(samples, 3000);
    EXPECT_LE(chosen.size(), 3000U);
    for (std::size_t d = 0; d < inputs; ++d) {
      double mean = 0;
      for (std::size_t q = 0; q < chosen.size(); ++q) mean += chosen.weights[q] * chosen.x(q)[d];
      EXPECT_NEAR(mean, 0.5, 0.05) << "input " << d << " of " << inputs;
    }
  }
}

}  // namespace
}  // namespace mirrorflow
