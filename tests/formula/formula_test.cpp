#include "formula/formula.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>

#include "core/text.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

using Code::bad_formula;
using Code::not_a_number;
using Code::over_limit;
using std::numbers::pi;

double at(const std::string& text, double x = 2) { return Formula(text, {"theta1"})({x}); }

testing::AssertionResult refused(const std::string& text, const Diagnostic& cause) {
  return refuses([&] { at(text); }, cause) << " for " << text;
}

TEST(Formula, TakesAChainOfComparisonsForAMistake) {
  for (const char* text : {"0 < theta1 < 1", "(1 >= 2 * theta1 + 1 > 0) * 3", "0 ≤ θ₁ ≤ 1",
                           "theta1 == 1 == 1", "max(1, 0 < sin(theta1) <= 1)"}) {
    EXPECT_TRUE(refused(text, {bad_formula, {{"expected", "&&"}}}));
  }
  EXPECT_EQ(at("0 < theta1 && theta1 < 1"), 0);
  EXPECT_EQ(at("(0 < theta1) == (theta1 < 3)"), 1);
  EXPECT_EQ(at("theta1 < 1 ? 5 : theta1 < 3 ? 6 : 7"), 6);
  EXPECT_EQ(at("max(theta1 < 1, theta1 < 3)"), 1);
}

TEST(Formula, NeverTakesADecimalCommaForAnArgument) {
  for (const char* text : {"max(0, theta1 - 0,5)", "min(1,5, theta1)", "max(0,theta1-0,5e1)",
                           "atan2(1,5, 2)", "exp(0,5)", "(1,5) * theta1", "sum(1, 2,5)"}) {
    EXPECT_TRUE(refused(text, {bad_formula, {{"expected", "point"}}}));
  }
  EXPECT_EQ(at("max(0,1 - theta1)"), 0);
  EXPECT_EQ(at("max(theta1,0,0.5)"), 2);
  EXPECT_EQ(at("max(0, theta1 - 0, 5)"), 5);
}

TEST(Formula, TakesAnyNumberButZeroAsTrue) {
  for (const char* text : {"0.5 && 1", "0 || 0.5", "-0.1 && theta1", "1e30 && 1", "0.5 ? 1 : 0",
                           "1 || 0 && 0", "theta1 > 1 && 0.25 * 2"}) {
    EXPECT_EQ(at(text), 1) << text;
  }
  EXPECT_EQ(at("0.5 && 0"), 0);
  EXPECT_EQ(at("0 || theta1 < 1"), 0);
}

TEST(Formula, HasTheDocumentedFunctionsToFullPrecision) {
  // By Python's mpmath, to 17 digits.
  const std::pair<const char*, double> values[] = {
      {"asinh(-1e7)", -16.811242831518268}, {"asinh(1e-12)", 9.9999999999999998e-13},
      {"acosh(1e200)", 461.21016577936908}, {"atanh(1e-12)", 9.9999999999999998e-13},
      {"exp(1.5)", 4.4816890703380648},     {"log(3)", 1.0986122886681097},
      {"ln(3)", 1.0986122886681097},        {"log2(1e3)", 9.965784284662087},
      {"log10(7)", 0.84509804001425683},    {"sqrt(3)", 1.7320508075688773},
      {"erf(0.5)", 0.52049987781304654},    {"sin(1)", 0.84147098480789651},
      {"cos(1)", 0.54030230586813972},      {"tan(1)", 1.5574077246549022},
      {"asin(0.5)", 0.52359877559829887},   {"acos(0.25)", 1.318116071652818},
      {"atan(3)", 1.2490457723982544},      {"sinh(1e-9)", 1.0000000000000001e-9},
      {"cosh(1)", 1.5430806348152438},      {"tanh(0.5)", 0.46211715726000976},
      {"atan2(1, -2)", 2.6779450445889871}};
  for (const auto& [text, value] : values) EXPECT_DOUBLE_EQ(at(text), value) << text;
  EXPECT_EQ(at("sign(-3) + 10 * sign(0) + 100 * sign(theta1) + 1000 * abs(-2)"), 2099);
  EXPECT_EQ(at("rint(2.5) + 10 * rint(-2.5) + 100 * rint(0.49999999999999994)"), -17);
  EXPECT_EQ(at("min(3, theta1, 4) + 10 * max(1, 3) + 100 * sum(1, 2) + 1000 * avg(1, 3)"), 2332);
  for (const char* text : {"rnd()", "_pi", "pow(2, 3)", "Exp(1)"}) {
    EXPECT_TRUE(refused(text, {bad_formula, {{"name", split(text, '(')[0]}}}));
  }
}

TEST(Formula, ReadsTypesetSigns) {
  EXPECT_EQ(at("(theta1 − 1)^2 + 2 × exp (−theta1^2)"), 1 + 2 * std::exp(-4));
  EXPECT_EQ(at("2·π ÷ θ₁"), pi);
  EXPECT_EQ(at("−θ₁² + θ₁⁻² + θ₁¹⁰"), -4 + 0.25 + 1024);
  EXPECT_EQ(at("√(8\u00a0⋅\u2009θ₁) – 1e−1"), 4 - 0.1);
  EXPECT_EQ(at("(θ₁ ≤ 2) + (θ₁ ≥ 3) + (θ₁ ≠ 1)"), 2);
  EXPECT_FALSE(Formula("θ₁ ≤ 2", {"theta1"}).smooth());
  EXPECT_TRUE(Formula("θ₁²", {"theta1"}).smooth());
  EXPECT_TRUE(Formula("θ₁²", {"theta1", "t"}).uses("theta1"));
}

TEST(Formula, NamesWhatIsWrong) {
  EXPECT_TRUE(refused("(theta1 + 1", {bad_formula, {{"expected", ")"}}}));
  EXPECT_TRUE(refused("theta1 + 1)", {bad_formula, {{"expected", "("}}}));
  EXPECT_TRUE(refused("(theta1 ? 1) : 2", {bad_formula, {{"expected", ":"}}}));
  EXPECT_TRUE(refused("theta1 ? (1 : 2)", {bad_formula, {{"expected", "?"}}}));
  EXPECT_TRUE(refused("theta1 * / 2", {bad_formula, {{"expected", "value"}, {"found", "/"}}}));
  EXPECT_TRUE(refused("atan2(1)", {bad_formula, {{"arguments", 2}}}));
  EXPECT_TRUE(refused("1e999 + 1.2.3", {not_a_number, {{"found", "1e999"}}}));
  EXPECT_TRUE(refused("2π", {bad_formula, {{"expected", "*"}, {"after", "2"}, {"found", "pi"}}}));
  EXPECT_TRUE(refused("θ₁²3", {bad_formula, {{"after", "2"}, {"found", "3"}}}));
  EXPECT_TRUE(refused("1 000", {bad_formula, {{"expected", "*"}}}));
  EXPECT_TRUE(refused("2 (theta1 + 1)", {bad_formula, {{"expected", "*"}}}));
  EXPECT_TRUE(refused("theta1 < = 1", {bad_formula, {{"expected", "=="}}}));
  EXPECT_TRUE(refused("√2", {bad_formula, {{"after", "sqrt"}, {"expected", "("}}}));
  EXPECT_TRUE(refused("|theta1|", {bad_formula, {{"expected", "abs"}}}));
  EXPECT_TRUE(refused("theta2", {bad_formula, {{"name", "theta2"}, {"nearest", "theta1"}}}));
  EXPECT_TRUE(refused("∞", {bad_formula, {{"found", "∞"}}}));
  EXPECT_TRUE(refused("max()", {bad_formula, {{"formula", "max()"}, {"expected", "value"}}}));
  EXPECT_TRUE(refused(std::string(20'000, '1'), {over_limit, {{"limit", 19999}}}));
}

TEST(Formula, GroupsPowersAndSignsAsInMathematics) {
  EXPECT_EQ(at("2^3^theta1"), 512);
  EXPECT_EQ(at("2^-theta1 * 3"), 0.75);
  EXPECT_EQ(at("2^-theta1^2"), 0.0625);
  EXPECT_EQ(at("8 / -theta1 * 2"), -8);
  EXPECT_EQ(at("(-theta1)^7 + (-theta1)^17"), -128 - 131072);
  EXPECT_EQ(at("1 ? 0 ? 3 : 4 : 5"), 4);
  EXPECT_EQ(at(std::string(9000, '(') + "theta1" + std::string(9000, ')')), 2);
}

/// Random expressions, printed with the fewest parentheses that mathematics needs.
class Expressions {
 public:
  enum Rank { choice, either, both, comparison, sum, product, sign, power, atom };
  struct Expression {
    std::string text;
    double value;
    Rank rank;
  };
  static constexpr double x = 0.75;
  static constexpr double y = -1.5;

  Expression draw(int depth) {
    if (depth == 0) return leaves_[random_() % leaves_.size()];
    const Expression a = draw(random_() % depth);
    const Expression b = draw(depth - 1);
    const auto binary = [&](const char* name, Rank rank, double value) -> Expression {
      const Rank left = rank == comparison ? sum : rank;
      return {within(a, left) + name + within(b, static_cast<Rank>(rank + 1)), value, rank};
    };
    switch (random_() % 11) {
      case 0:
        return binary(" + ", sum, a.value + b.value);
      case 1:
        return binary(" - ", sum, a.value - b.value);
      case 2:
        return binary(" * ", product, a.value * b.value);
      case 3:
        return std::abs(b.value) < 0.01 ? b : binary(" / ", product, a.value / b.value);
      case 4:
        return std::abs(a.value - b.value) < 1e-6 ? b
                                                  : binary(" < ", comparison, a.value < b.value);
      case 5:
        return binary(" && ", both, a.value != 0 && b.value != 0);
      case 6:
        return binary(" || ", either, a.value != 0 || b.value != 0);
      case 7:
        return {"-" + within(b, power), -b.value, sign};
      case 8:
        if (a.value < 0.1 || a.value > 4 || std::abs(b.value) > 4) {
          return {within(a, atom) + "^2", a.value * a.value, power};
        }
        return {within(a, atom) + "^" + within(b, sign), std::pow(a.value, b.value), power};
      case 9:
        return {fmt::format("max({}, {})", a.text, b.text), std::max(a.value, b.value), atom};
      default:
        return {fmt::format("x < 1 ? {} : {}", within(a, either), b.text), a.value, choice};
    }
  }

 private:
  static std::string within(const Expression& e, Rank rank) {
    return e.rank >= rank ? e.text : '(' + e.text + ')';
  }

  std::vector<Expression> leaves_{
      {"x", x, atom}, {"y", y, atom}, {"0.5", 0.5, atom}, {"2", 2, atom}, {"0", 0, atom}};
  std::mt19937 random_{18};
};

TEST(Formula, FollowsTheUsualOrderOfOperations) {
  Expressions expressions;
  for (int k = 0; k < 3000; ++k) {
    const auto [text, value, rank] = expressions.draw(1 + k % 5);
    ASSERT_NEAR(Formula(text, {"x", "y"})({Expressions::x, Expressions::y}), value,
                1e-11 * (1 + std::abs(value)))
        << text;
  }
}

}  // namespace
}  // namespace mirrorflow
