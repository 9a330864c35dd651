// Parts by formula, against their built-in twins and against closed forms.
#include <fmt/format.h>

#include <cmath>
#include <random>

#include "formula/jet.hpp"
#include "model/inverse_hessian.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

using enum Code;
Model model_with(const std::string& assignment) {
  return small_case_with({"mesh={}", "initial={type='uniform', lower=0.3, upper=0.4}", assignment})
      .model();
}

Model with_potential(const std::string& formula, const std::string& domain = "[-inf, inf]") {
  return model_with(
      fmt::format("potential={{type='formula', formula='{}', domain={}}}", formula, domain));
}

testing::AssertionResult close(double found, double wanted, double floor = 0) {
  if (found == wanted || std::abs(found - wanted) <= 1e-9 * std::abs(wanted) + floor)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << fmt::format("{} is not {}", found, wanted);
}

TEST(FormulaJet, HasTheValuesAndTheDerivativesOfTheFormula) {
  for (const char* text :
       {"-x^2 + 2^-x*3 - x/y/2", "x^y^x", "y^x", "x > 0.5 && y < 9 || 0 ? x^3 : -x", "1 - x - y",
        "exp(x)*log(x)/sqrt(x) + ln(x) + log2(x)*log10(x)", "erf(x) + tanh(2*x) + tan(x)",
        "sin(x)*cos(x*y)", "asin(x) + 2*acos(x) + atan(3*x)", "sinh(x)*cosh(x) + asinh(x)",
        "acosh(1 + x) + atanh(x)", "atan2(x, 0.5 - x^2)", "abs(x - y)*sign(x) + rint(y)*x",
        "min(x, y, x^2) + max(x, 0.5) + sum(x, y, pi) + avg(x^3, e, .5)",
        "x < 0.5 ? 1 : x < y ? x : 3"}) {
    const Formula formula(text, {"y", "x"});
    const FormulaJet function(formula);
    for (const double x : {0.2, 0.7}) {
      const auto f = [&](double shift) { return formula({1.3, x + shift}); };
      const Jet<double> jet = function.at(x, 1.3);
      constexpr double h = 1e-4;
      EXPECT_NEAR(jet.value, f(0), 1e-14) << text;
      EXPECT_NEAR(jet.slope, (f(h) - f(-h)) / (2 * h), 1e-5) << text;
      EXPECT_NEAR(jet.curvature, (f(h) - 2 * f(0) + f(-h)) / (h * h), 1e-4) << text;
    }
  }
}

TEST(FormulaParts, APotentialMatchesItsTwinOnAllScales) {
  const std::vector<std::array<std::string, 3>> twins{
      {"type='power', p=1.05", "abs(theta)^1.05", "[-inf, inf]"},
      {"type='power', p=1.5", "abs(theta)^1.5", "[-inf, inf]"},
      {"type='power', p=10", "theta^10", "[-inf, inf]"},
      {"type='euclidean'", "theta^2 / 2", "[-inf, inf]"},
      {"type='shannon'", "theta*log(theta) - theta", "[0, inf]"},
      {"type='quasi-norm', p=0.9", "-theta^0.9", "[0, inf]"},
      {"type='burg'", "-log(theta)", "[0, inf]"},
      {"type='bit'", "theta*log(theta) + (1 - theta)*log(1 - theta)", "[0, 1]"},
      {"type='hellinger'", "-sqrt(1 - theta^2)", "[-1, 1]"},
      {"type='exponential'", "exp(theta)", "[-inf, inf]"},
      {"type='softplus'", "log(1 + exp(theta))", "[-inf, inf]"},
      {"type='hypentropy', beta=0.1", "theta*asinh(10*theta) - sqrt(theta^2 + 0.01)",
       "[-inf, inf]"}};
  std::mt19937_64 engine(1);
  std::uniform_real_distribution<double> exponent(-12, 2.3);
  for (const auto& [keys, formula, domain] : twins) {
    SCOPED_TRACE(formula);
    const auto twin = model_with("potential={" + keys + "}").potential;
    const auto ours = with_potential(formula, domain).potential;
    EXPECT_EQ(ours->mirror_domain(), twin->mirror_domain());
    EXPECT_EQ(ours->quadratic(), twin->quadratic());
    EXPECT_TRUE(close(exponent_at_zero(*ours), exponent_at_zero(*twin)));
    for (int k = 0; k < 1000; ++k) {
      const double x = k == 0 ? 0 : std::exp(exponent(engine)) * (k % 2 == 0 ? 1 : -1);
      const Point point{x, 0.3};
      Point found{0, 0};
      Point wanted{0, 0};
      if (twin->contains(point)) {
        ASSERT_TRUE(close(ours->value(point), twin->value(point), 1e-14));
        ours->gradient(point, found);
        twin->gradient(point, wanted);
        ASSERT_TRUE(close(found[0], wanted[0], 1e-15));
        std::array<std::array<double, 4>, 2> hessians{};
        ours->hessian(point, hessians[0]);
        twin->hessian(point, hessians[1]);
        ASSERT_TRUE(close(hessians[0][0], hessians[1][0]));
      }
      if (const Point omega{x, x}; twin->contains_mirror(omega)) {
        ours->inverse_gradient(omega, found);
        twin->inverse_gradient(omega, wanted);
        ASSERT_TRUE(close(found[0], wanted[0])) << "at omega = " << x;
      }
    }
  }
}

TEST(FormulaParts, APotentialThatIsNotStrictlyConvexIsRefusedWithThePlace) {
  const auto refused = [](const std::string& formula, Diagnostic cause) {
    cause.fields["key"] = "potential.formula";
    return refuses([&] { with_potential(formula); }, cause);
  };
  EXPECT_TRUE(refused("theta^4 - theta^2", {not_convex, {{"at", 0.0}}}));
  const auto concave_at = [](const std::string& formula) -> double {
    try {
      with_potential(formula);
    } catch (const Refusal& refusal) {
      if (refusal.cause.code == not_convex) return std::get<double>(refusal.cause.fields.at("at"));
    }
    return NAN;
  };
  EXPECT_NEAR(std::abs(concave_at("log(1 + theta^2)")), 1.005, 0.005);
  EXPECT_NEAR(concave_at("theta^2 + exp(-100*(theta - 7)^2)"), 6.95, 0.05);
  EXPECT_TRUE(refused("3*theta", {not_convex, {{"straight_to", "inf"}}}));
  EXPECT_TRUE(
      refused("abs(theta) < 1 ? theta^2 : 2*abs(theta) - 1", {not_convex, {{"straight_to", -1}}}));
  EXPECT_TRUE(refused("max(abs(theta) - 1, 0)^3", {not_convex, {{"at", -1}, {"straight_to", 1}}}));
  EXPECT_TRUE(refused("abs(theta)", {kink_in_potential, {{"at", 0.0}}}));
  EXPECT_TRUE(refused("theta^2 + abs(theta - 0.3)", {kink_in_potential, {{"at", 0.3}}}));
  EXPECT_TRUE(refused("theta^2 - abs(theta - 0.3)", {not_convex, {{"at", 0.3}}}));
  EXPECT_TRUE(refused("theta^2 + (theta > 3)", {not_convex, {{"at", 3}}}));
  EXPECT_TRUE(refused("theta*log(theta)",
                      {undefined_value, {{"at", -1}, {"cure_key", "potential.domain"}}}));
  EXPECT_TRUE(refused("2", {constant_formula, {{"variable", "theta"}}}));
  EXPECT_TRUE(refuses([] { with_potential("theta^2", "[1, 0]"); },
                      {bad_value, {{"key", "potential.domain"}}}));
  for (const char* formula :
       {"(theta - 1)^4", "theta^4 + theta", "sqrt(1 + theta^2)", "cosh(theta)", "exp(theta^2)",
        "abs(theta - 1)^1.5", "sqrt(theta^2 + 1e-4) + theta^2"})
    EXPECT_NO_THROW(with_potential(formula)) << formula;
}

TEST(FormulaParts, ALossMatchesItsTwin) {
  const std::vector<std::pair<std::string, std::string>> twins{
      {"logistic", "log(1 + exp(-y*h))"},
      {"exponential", "exp(-y*h)"},
      {"squared", "0.5*(h - y)^2"},
      {"huber", "abs(y - h) <= 1 ? (y - h)^2/2 : abs(y - h) - 0.5"}};
  for (const auto& [type, formula] : twins) {
    SCOPED_TRACE(formula);
    const auto twin = model_with("loss.type=" + type).loss;
    const auto ours = model_with("loss={type='formula', formula='" + formula + "'}").loss;
    EXPECT_EQ(ours->margin(), twin->margin());
    EXPECT_EQ(ours->squared(), twin->squared());
    for (const double y : {-1.0, 1.0, 0.7}) {
      for (int k = -500; k <= 500; ++k) {
        const double h = std::sinh(k / 67.0);  // beyond where exp overflows
        if (!std::isfinite(twin->value(y, h))) continue;
        ASSERT_TRUE(close(ours->value(y, h), twin->value(y, h), 1e-15)) << h;
        ASSERT_TRUE(close(ours->derivative(y, h), twin->derivative(y, h), 1e-300)) << h;
      }
    }
  }
}

}  // namespace
}  // namespace mirrorflow
