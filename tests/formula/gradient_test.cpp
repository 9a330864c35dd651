#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <random>

#include "core/point.hpp"
#include "formula/formula.hpp"

namespace mirrorflow {
namespace {

using Complex = std::complex<double>;

/// A random analytic formula, with its value at a complex point. If one coordinate has a tiny
/// imaginary part, that of the value gives the slope to rounding (Squire and Trapp 1998).
std::pair<std::string, Complex> draw(std::mt19937& random, int depth, Complex x, Complex y) {
  if (depth == 0) {
    const std::pair<std::string, Complex> leaves[]{{"x", x}, {"y", y}, {"t", 0.3}, {"0.7", 0.7}};
    return leaves[random() % 4];
  }
  const auto [s, a] = draw(random, depth - 1, x, y);
  const auto [u, b] = draw(random, static_cast<int>(random() % depth), x, y);
  const std::pair<const char*, Complex> choices[]{
      {"({0} + {1})", a + b},
      {"({0} - {1})", a - b},
      {"({0} * {1})", a * b},
      {"({0} / (2 + sin({1})))", a / (2.0 + sin(b))},
      {"(-{0}^3)", -a * a * a},
      {"((2 + cos({0}))^tanh({1}))", exp(tanh(b) * log(2.0 + cos(a)))},
      {"exp(-{0}^2)", exp(-a * a)},
      {"log(1 + {0}^2)", log(1.0 + a * a)},
      {"sqrt(1 + {0}^2)", sqrt(1.0 + a * a)},
      {"(x < 0.1 ? {0} : {1})", x.real() < 0.1 ? a : b}};
  const auto& [form, value] = choices[random() % std::size(choices)];
  return {fmt::format(fmt::runtime(form), s, u), value};
}

TEST(FormulaGradient, IsExactAndTheSameOnManyPoints) {
  constexpr double tiny = 1e-40;
  std::mt19937 random(5);
  Points points(131, 2);
  for (double& entry : points.coordinates)
    entry = std::uniform_real_distribution(-1.0, 1.0)(random);
  for (int seed = 0; seed < 200; ++seed) {
    const auto drawn = [&](Complex x, Complex y) {
      std::mt19937 same(seed);
      return draw(same, 1 + seed % 4, x, y);
    };
    const Formula formula(drawn(0, 0).first, {"x", "y", "t"});
    SCOPED_TRACE(formula.text());
    std::vector<double> values(points.size());
    Points slopes(points.size(), 2);
    formula.evaluate(points, 0.3, values);
    formula.add_gradient(points, 0.3, 1, slopes);
    for (std::size_t k = 0; k < points.size(); k += 13) {
      const Point p = points[k];
      Point slope = p;
      formula.gradient(p, 0.3, slope);
      ASSERT_EQ(slope, slopes[k]);
      ASSERT_EQ(formula({p[0], p[1], 0.3}), values[k]);
      const Complex along[]{drawn({p[0], tiny}, p[1]).second, drawn(p[0], {p[1], tiny}).second};
      for (int d = 0; d < 2; ++d) {
        ASSERT_NEAR(values[k], along[d].real(), 1e-12 * (1 + std::abs(values[k])));
        ASSERT_NEAR(slope[d], along[d].imag() / tiny, 1e-12 * (1 + std::abs(slope[d])));
      }
    }
  }
}

double slope(const std::string& text, double x) {
  Points sums(1, 1);
  Formula(text, {"x"}).add_gradient(tensor_points({{x}}), 0, 1, sums);
  return sums.coordinates[0];
}

TEST(FormulaGradient, HasItsLimitAtSingularPoints) {
  for (const char* even : {"abs(x)", "max(x, -x)", "sqrt(x^2)", "(x^2)^0.75", "x^2 * log(abs(x))",
                           "exp(-1 / x^2)", "sin(x) / x", "x > 0 ? x^1.5 : 0"}) {
    EXPECT_EQ(slope(even, 0), 0) << even;
  }
  EXPECT_NEAR(slope("x / (exp(x) - 1)", 0), -0.5, 1e-6);
  EXPECT_NEAR(slope("x == 0 ? 1 : sin(x) / x + 3 * x", 0), 3, 1e-9);
  EXPECT_EQ(slope("x * sqrt(x)", 0), 0);
  EXPECT_EQ(slope("max(0, x)^0.5", -1), 0);
  EXPECT_TRUE(std::isnan(slope("log(x)", -1)));
}

TEST(FormulaGradient, SurvivesAnOverflowOnTheWay) {
  EXPECT_EQ(slope("1 / (1 + exp(-x))", -800), 0);
  EXPECT_NEAR(slope("log(1 + exp(x))", 800), 1, 1e-15);
  EXPECT_NEAR(slope("x + exp(x) / (1 + exp(x))", 800), 1, 1e-15);
}

TEST(Formula, TellsAJumpInTimeFromOneInSpace) {
  const auto of = [](const char* text) { return Formula(text, {"theta1", "t"}); };
  EXPECT_TRUE(of("t > 1 ? theta1^2 : abs(t) * theta1").smooth_in_theta());
  EXPECT_FALSE(of("t > 1 ? theta1^2 : 0").smooth());
  EXPECT_FALSE(of("theta1 ? t : 0").smooth_in_theta());
  EXPECT_FALSE(of("max(t, theta1)").smooth_in_theta());
}

}  // namespace
}  // namespace mirrorflow
