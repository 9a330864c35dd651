#include "formula/breaks.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "formula/parser.hpp"
#include "formula/range.hpp"
#include "model/learning_rate.hpp"

namespace mirrorflow {
namespace {

using std::numbers::pi;

Formula in_time(const std::string& text) { return {text, {"x", "t"}}; }

std::vector<Break> breaks_of(const Formula& formula, double from, double to) {
  std::vector<Break> all{{from}};
  while (all.back().time != to && all.size() < 1000)
    all.push_back(next_break({&formula, 1}, all.back().time, to));
  return all;
}

TEST(Range, HoldsEveryValue) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform;
  for (const char* text : {"sin(3*t)",
                           "cos(t)",
                           "tan(t)",
                           "1/t",
                           "t^-2",
                           "t^-3",
                           "t^0.5",
                           "t^t",
                           "abs(t)",
                           "cosh(t)",
                           "asin(t)",
                           "acosh(t)",
                           "atanh(t)",
                           "log(t)",
                           "atan2(t, -1)",
                           "atan2(1 - t, t)",
                           "t*(1 - t)",
                           "floor(t) == 1",
                           "t < 1 ? t : -t",
                           "floor(t) && 1",
                           "max(t, t^2) - sign(t)"}) {
    const Formula formula = in_time(text);
    const formula::Tree& tree = formula.tree();
    for (int k = 0; k < 200; ++k) {
      const double from = 8 * uniform(random) - 5;
      const double to = from + 5 * uniform(random);
      const formula::Range range = ranges_of(tree.graph, tree.root, {}, {from, to}).back();
      for (int j = 0; j < 20; ++j) {
        const double value = formula({0, std::lerp(from, to, uniform(random))});
        ASSERT_TRUE(std::isnan(value) || (range.lower <= value && value <= range.upper))
            << text << " from " << from << " to " << to;
      }
    }
  }
}

TEST(Breaks, AreTheJumpsInBothDirections) {
  const Formula formula = in_time("x * (t - 3 * floor(t / 3) > 1 && t - 3 * floor(t / 3) < 1.001)");
  const std::vector<double> jumps{1, 1.001, 3, 4, 4.001};
  const std::vector<Break> forward = breaks_of(formula, 0, 5);
  const std::vector<Break> backward = breaks_of(formula, 5, 0);
  ASSERT_EQ(forward.size(), 7);
  ASSERT_EQ(backward.size(), 7);
  for (std::size_t k = 0; k < jumps.size(); ++k) {
    for (const Break& found : {forward[k + 1], backward[5 - k]}) {
      EXPECT_TRUE(found.jump);
      EXPECT_NEAR(found.time, jumps[k], 1e-13);
    }
  }
}

TEST(Breaks, AreNotMadeByRoundingOrByRangesThatAreTooWide) {
  for (const char* text : {"exp(-t)", "1 / sqrt(t)", "t - t", "exp(9*t) / (1 + exp(9*t)) - 1",
                           "x^2 * t", "t < 20 ? 1 : sin(1e6 * t)"}) {
    EXPECT_EQ(breaks_of(in_time(text), 0, 10).size(), 2) << text;
  }
}

/// Pulses at the time c and of the width w, each with its integral over w.
TEST(Breaks, LetEveryPulseBeIntegrated) {
  const std::pair<const char*, double> pulses[]{
      {"(abs(t - {0}) < {1})", 2},
      {"max(0, 1 - abs(t - {0}) / {1})", 1},
      {"exp(-((t - {0}) / {1})^2)", std::sqrt(pi)},
      {"1 / (1 + ((t - {0}) / {1})^2)", pi},
      {"1 / cosh((t - {0}) / {1})", pi},
      {"(tanh((t - {0}) / {1}) - tanh((t - {0}) / {1} - 3))", 6},
      {"exp(-(sin((t - {0}) * pi / 5) * 5 / pi / {1})^2)", 2 * std::sqrt(pi)}};
  std::mt19937 random(8);
  std::uniform_real_distribution<double> uniform;
  for (const auto& [form, area] : pulses) {
    for (int k = 0; k < 4; ++k) {
      const double width = std::pow(10, -4 - 2 * uniform(random));
      const std::string centre = fmt::format("sqrt({})", 1 + 20 * uniform(random));
      const std::string text =
          fmt::format("t + {} / {}", fmt::format(fmt::runtime(form), centre, width), width);
      const Formula formula(text, {"t"});
      const std::vector<double> times = straight_pieces({&formula, 1}, 0, 10);
      double sum = 0;
      for (std::size_t j = 1; j < times.size(); ++j)
        sum += (times[j] - times[j - 1]) * formula({(times[j] + times[j - 1]) / 2});
      EXPECT_NEAR(sum - 50, area, 1e-3 * area) << text;
      EXPECT_NEAR(LearningRate(formula, 10).flow_time(10) - 50, area, 2 * width) << text;
    }
  }
}

TEST(Breaks, FindAPulseThatIsMixedWithTheCoordinates) {
  for (const char* text : {"exp(-(x - 30)^2 - (1e5 * (t - 5))^2)", "exp(-(x - 1e5 * (t - 5))^2)"}) {
    EXPECT_NEAR(breaks_of(in_time(text), 0, 9)[1].time, 5, 1e-5) << text;
  }
}

TEST(Breaks, FollowTheClock) {
  // It stands still from t = 1 to t = 2.
  const auto clock =
      std::make_shared<Clock>(Clock{[](double s) { return s <= 1 ? s : s + 1; },
                                    [](double t) { return t < 2 ? std::min(t, 1.0) : t - 1; }});
  const auto found = breaks_of(in_time("(t > 1.2) + (t > 1.4) + (t > 3)").retimed(clock), 0, 4);
  ASSERT_EQ(found.size(), 4);
  EXPECT_EQ(found[1].time, 1);
  EXPECT_NEAR(found[2].time, 2, 1e-14);
}

}  // namespace
}  // namespace mirrorflow
