// The rule for units with kinks, against closed forms.
#include "model/data_rules.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "support/cases.hpp"

namespace mirrorflow {
namespace {

using std::numbers::pi;

double dot(ConstVector a, ConstVector b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The root mean square error over random pairs of unit vectors in the kernel of Cho and Saul
/// (2009).
double error_in_arc_cosine_kernel(std::size_t inputs, int order) {
  const Samples rule = standard_nodes(Weight::normal, order, inputs, 0, true);
  std::mt19937 generator(1);
  const auto direction = [&] {
    std::vector<double> w(inputs);
    for (double& entry : w) entry = std::normal_distribution()(generator);
    const double length = std::sqrt(dot(w, w));
    for (double& entry : w) entry /= length;
    return w;
  };
  double squares = 0;
  for (int pair = 0; pair < 25; ++pair) {
    const std::vector<double> u = direction();
    const std::vector<double> v = direction();
    const double angle = std::acos(std::clamp(dot(u, v), -1.0, 1.0));
    double error = (std::sin(angle) + (pi - angle) * std::cos(angle)) / (2 * pi);
    for (std::size_t q = 0; q < rule.size(); ++q)
      error -=
          rule.weights[q] * std::max(dot(u, rule.x(q)), 0.0) * std::max(dot(v, rule.x(q)), 0.0);
    squares += error * error / 25;
  }
  return std::sqrt(squares);
}

TEST(KinkedRule, GivesTheArcCosineKernel) {
  EXPECT_LT(error_in_arc_cosine_kernel(1, 32), 1e-12);
  EXPECT_LT(error_in_arc_cosine_kernel(2, 32), 2e-5);
  EXPECT_LT(error_in_arc_cosine_kernel(2, 128), 1e-7);
  EXPECT_LT(error_in_arc_cosine_kernel(3, 16), 2e-4);
}

TEST(KinkedRule, GivesTheMeanOfAReluOverAShiftedCluster) {
  const Model model = small_case_with({"unit.activation=relu"}).model();
  const Samples rule = model.data->quadrature(32);
  const Point theta{1.2, -1.6};
  double mean = 0;
  for (std::size_t q = 0; q < rule.size(); ++q)
    mean += rule.weights[q] * model.unit->value(rule.x(q), theta);
  // The argument has the mean 0.4 and the deviation 0.4.
  EXPECT_NEAR(mean, 0.4 * (std::erfc(-std::sqrt(0.5)) / 2 + std::exp(-0.5) / std::sqrt(2 * pi)),
              1e-5);
}

TEST(KinkedRule, GivesTheMeanOfAReluTeacherOverACube) {
  // The mean of max(x₁ + … + xₙ, 0) over [−1, 1]ⁿ.
  for (const auto& [theta, mean] :
       {std::pair{"[1]", 0.25}, {"[1,1]", 1.0 / 3}, {"[1,1,1]", 13.0 / 32}}) {
    const Samples rule = parse_case(std::string(R"(unit = { type = "ridge", activation = "relu" }
loss.type = "squared"
initial.type = "gaussian"
time.end = 1
data = { type = "teacher", inputs = "uniform", units = [{ theta = )") +
                                        theta + " }] }",
                                    "case.toml", {})
                             .model()
                             .data->quadrature(32);
    EXPECT_NEAR(dot(rule.weights, rule.labels), mean, 3e-4) << theta;
  }
}

}  // namespace
}  // namespace mirrorflow
