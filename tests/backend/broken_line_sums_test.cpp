#include "backend/broken_line_sums.hpp"

#include <gtest/gtest.h>

#include <random>

#include "backend/unit_table.hpp"
#include "model/piecewise.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

/// Half of them are small whole numbers, so that many θ lie on kinks, on axes and at the origin.
std::vector<double> some_numbers(std::size_t count, std::mt19937& generator) {
  std::vector<double> numbers(count);
  for (double& number : numbers) {
    number = generator() % 2 == 0 ? static_cast<double>(generator() % 5) - 2
                                  : std::normal_distribution()(generator);
  }
  return numbers;
}

void expect_near(const std::vector<double>& found, const std::vector<double>& wanted) {
  ASSERT_EQ(found.size(), wanted.size());
  for (std::size_t k = 0; k < found.size(); ++k) ASSERT_NEAR(found[k], wanted[k], 1e-12) << k;
}

void expect_the_sums_term_by_term(const UnitForm& form, std::size_t examples = 90,
                                  std::size_t count = 400) {
  std::mt19937 generator(1);
  const std::shared_ptr<const Unit> unit = unit_of(form);
  const std::vector<double> inputs = some_numbers(examples * form.inputs, generator);
  const std::vector<double> coefficients = some_numbers(examples, generator);
  const std::vector<double> weights = some_numbers(count, generator);
  Points thetas(count, static_cast<int>(form.parameters()));
  thetas.coordinates = some_numbers(thetas.coordinates.size(), generator);
  ASSERT_TRUE(BrokenLineSums::serve(*unit));

  std::vector<double> integrals(examples);
  std::vector<double> values(count);
  std::vector<double> slopes(thetas.coordinates.size());
  std::vector<double> theta(form.parameters());
  std::vector<double> slope(theta.size());
  for (std::size_t q = 0; q < examples; ++q) {
    const auto x = std::span(inputs).subspan(q * form.inputs, form.inputs);
    for (std::size_t k = 0; k < count; ++k) {
      thetas.load(k, theta);
      unit->gradient(x, theta, slope);
      integrals[q] += weights[k] * unit->value(x, theta);
      values[k] += coefficients[q] * unit->value(x, theta);
      for (std::size_t d = 0; d < slope.size(); ++d)
        slopes[d * count + k] += coefficients[q] * slope[d];
    }
  }
  expect_near(UnitTable(*unit, inputs, thetas, UnitTable::values).integrate(weights), integrals);
  expect_near(UnitTable(*unit, inputs, thetas, UnitTable::values).combine(coefficients), values);
  expect_near(UnitTable(*unit, inputs, thetas, UnitTable::slopes).combine(coefficients), slopes);
}

TEST(BrokenLineSums, GiveTheSumsTermByTerm) {
  for (const bool amplitude : {false, true}) {
    expect_the_sums_term_by_term({1, Activation::relu, false, amplitude, {}, 1.5});
    expect_the_sums_term_by_term({1, Activation::relu, true, amplitude, {}, 1.5});
    expect_the_sums_term_by_term({2, Activation::relu, false, amplitude, {}, 1.5});
  }
}

TEST(BrokenLineSums, GiveThemThroughATreeOfAnyDepth) {
  for (const std::size_t examples : {1, 33, 1500}) {
    expect_the_sums_term_by_term({2, Activation::relu, true, true, {}, 0.1}, examples, 70);
    expect_the_sums_term_by_term({3, Activation::relu, false, false, {}, 0.1}, examples, 70);
  }
  expect_the_sums_term_by_term({3, Activation::relu, true, false, {}, 0.1}, 70, 1100);
}

UnitForm form_with(const std::string& formula) {
  return form_of(
             *small_case_with({"unit.activation=formula", "unit.formula=" + formula}).model().unit)
      .value();
}

// No whole numbers meet these kinks, except the one at zero.
TEST(BrokenLineSums, GiveThemForFormulas) {
  for (const char* formula :
       {"max(z, 0.1*z) - 0.3", "abs(z)", "min(max(z, -0.7), 1.3)",
        "z < 0.5 ? -0.5 : (z > 1.5 ? 1.5 : 2*z - 1.5)", "z + abs(abs(z) - 0.4)/2"}) {
    SCOPED_TRACE(formula);
    UnitForm form = form_with(formula);
    for (form.inputs = 1; form.inputs <= 3; ++form.inputs) {
      for (const int parts : {0, 1, 2}) {
        form.bias = parts == 1;
        form.amplitude = parts > 0;
        expect_the_sums_term_by_term(form, 90, 50);
      }
    }
  }
}

TEST(BrokenLineSums, KnowAFormulasKinks) {
  const BrokenLine line =
      form_with("z > 2 ? 5 : max(1 - 3*z, min(1, 2), 2*z + 1)").formula->line.value();
  EXPECT_EQ(line.at_zero, 1);
  EXPECT_EQ(line.kinks, (std::vector{0.0, 2.0}));
  EXPECT_EQ(line.slopes, (std::vector{-3.0, 2.0, 0.0}));
}

TEST(BrokenLineSums, PassOnAParameterThatIsNoNumber) {
  const std::vector<double> inputs{-0.3, -0.1, 1, -1};
  for (const bool bias : {false, true}) {
    const std::shared_ptr<const Unit> unit = unit_of({2, Activation::relu, bias});
    Points thetas(1, bias ? 3 : 2);
    thetas.coordinates[0] = NAN;
    EXPECT_TRUE(std::isnan(
        UnitTable(*unit, inputs, thetas, UnitTable::values).integrate(std::vector{1.0})[0]));
  }
}

TEST(BrokenLineSums, AnInputThatNoUnitSeesHasThePredictionZero) {
  const std::shared_ptr<const Unit> unit = unit_of({2, Activation::relu});
  Points thetas(3, 2);
  thetas.coordinates = {0.1, 0.7, 0.3, 0.9, 0.2, 0.3};
  const std::vector<double> inputs{-0.3, -0.1, 1, -1};
  const std::vector<double> weights{0.1, 0.2, 0.7};
  const std::vector<double> sums =
      UnitTable(*unit, inputs, thetas, UnitTable::values).integrate(weights);
  EXPECT_EQ(sums[0], 0);
  EXPECT_NEAR(sums[1], 0.1, 1e-15);
}

TEST(BrokenLineSums, ServeNoOtherUnit) {
  EXPECT_FALSE(BrokenLineSums::serve(*unit_of({4, Activation::relu})));
  for (const char* formula : {"z > 0 ? z : exp(z) - 1", "z * abs(z)", "z + (z > 1)", "2*z",
                              "floor(z) + z", "max(z, 0)^2"})
    EXPECT_FALSE(BrokenLineSums::serve(*unit_of(form_with(formula)))) << formula;
  EXPECT_FALSE(BrokenLineSums::serve(*unit_of({2, Activation::softplus})));
}

}  // namespace
}  // namespace mirrorflow
