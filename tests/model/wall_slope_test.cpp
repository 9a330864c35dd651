#include <cmath>

#include "support/cases.hpp"

namespace mirrorflow {
namespace {

double slope(const std::string& confinement, double theta1) {
  const Case problem = small_case_with({"energy.confinement=" + confinement + " + theta2^2"});
  Point gradient{0, 0};
  problem.model().energy.confinement.value().gradient(Point{theta1, 2}, 0, gradient);
  return gradient[0];
}

TEST(Energy, HasASlopeWhereItsFormulaEnds) {
  EXPECT_NEAR(slope("theta1^1.5", 0), 0, 1e-7);
  EXPECT_NEAR(slope("theta1^2.5 - theta1", 0), -1, 1e-7);
  EXPECT_NEAR(slope("theta1^1.2 + 3 * theta1 + theta1^2", 0), 3, 1e-4);
  EXPECT_NEAR(slope("(1 - theta1)^1.5 + sin(theta1)", 1), std::cos(1), 1e-5);
  for (const double x : {1e-300, 1e-17, 1e-13, 1e-10, 1e-7, 1e-3}) {
    EXPECT_NEAR(slope("theta1^1.5 + theta1", x), 1 + 1.5 * std::sqrt(x), 3e-5) << x;
  }
}

TEST(Energy, HasNoSlopeWhereThatIsInfinite) {
  for (const char* text : {"sqrt(theta1)", "theta1^0.9", "log(theta1)", "sqrt(theta1 - 1)",
                           "theta1 * log(theta1 + (theta1 == 0))"}) {
    EXPECT_FALSE(std::isfinite(slope(text, 0))) << text;
  }
}

}  // namespace
}  // namespace mirrorflow
