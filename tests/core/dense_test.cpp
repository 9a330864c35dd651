#include "core/dense.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace mirrorflow {
namespace {

TEST(Dense, FindsTheLargestEntryInEveryPlaceAndPassesOverNaNs) {
  constexpr std::size_t count = 21;  // whole vectors, and a rest
  const std::vector<double> ones(count, 1);
  for (std::size_t place = 0; place < count; ++place) {
    std::vector<double> values(count, 2);
    values[place] = -3;
    values[(place + 8) % count] = NAN;
    EXPECT_EQ(largest_size(count, values.data()), 3) << place;
    EXPECT_EQ(largest_difference(count, values.data(), ones.data()), 4) << place;
  }
  EXPECT_EQ(largest_size(0, nullptr), 0);
}

}  // namespace
}  // namespace mirrorflow
