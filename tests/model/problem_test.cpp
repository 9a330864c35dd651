// Data, starts, energy terms and prescribed flows, against closed forms.
#include <cmath>
#include <numbers>
#include <random>

#include "support/cases.hpp"
#include "velocity/velocity.hpp"

namespace mirrorflow {
namespace {

using enum Code;
using std::numbers::pi;

/// Weighted means of a, b, a², ab, b² and a label.
struct Moments {
  std::array<double, 6> means{};
  void add(const Point& x, double label, double weight) {
    const double terms[] = {x[0], x[1], x[0] * x[0], x[0] * x[1], x[1] * x[1], label};
    for (int k = 0; k < 6; ++k) means[k] += weight * terms[k];
  }
  void expect(const std::array<double, 6>& exact, double tolerance) const {
    for (int k = 0; k < 6; ++k) EXPECT_NEAR(means[k], exact[k], tolerance) << "moment " << k;
  }
};

Point gradient_of(const Energy& energy, const Point& theta) {
  const Points thetas = tensor_points({{theta[0]}, {theta[1]}});
  Points gradient(1, 2);
  add_external_velocity(energy, thetas, -1, gradient);
  return gradient[0];
}

constexpr int draws = 100'000;

std::array<double, 4> next_uniforms(std::mt19937_64& random) {
  std::array<double, 4> uniforms{};
  for (double& u : uniforms) u = ((random() >> 12) + 0.5) * 0x1p-52;
  return uniforms;
}

void expect_data_moments(const Strings& overrides, const std::array<double, 6>& exact) {
  const auto data = small_case_with(overrides).model().data;
  const Samples rule = data->quadrature(60);
  Moments integrated, drawn;
  for (std::size_t q = 0; q < rule.size(); ++q) {
    integrated.add({rule.x(q)[0], rule.inputs == 2 ? rule.x(q)[1] : 0}, rule.labels[q],
                   rule.weights[q]);
  }
  integrated.expect(exact, 1e-10);
  std::mt19937_64 random(1);
  for (int k = 0; k < draws; ++k) {
    Point x{0, 0};
    double label = 0;
    data->draw(next_uniforms(random), {x.begin(), data->inputs()}, {&label, 1});
    drawn.add(x, label, 1.0 / draws);
  }
  drawn.expect(exact, 0.02);
}

TEST(Data, MixturesHaveTheirMoments) {
  expect_data_moments({"data.components=[{label=1, weight=3, mean=[1,0], covariance=[[0.5,0.2],"
                       "[0.2,0.3]]}, {label=-1, mean=[-1,2], std=[0.2,0.4]}, "
                       "{label=9, weight=0, mean=[9,9]}]"},
                      {0.5, 0.5, 1.385, -0.35, 1.265, 0.5});
  expect_data_moments({"unit.type=affine", "data.components=[{label=2, mean=1, covariance=0.25}]"},
                      {1, 0, 1.25, 0, 0, 2});
}

TEST(Data, TeachersHaveTheirMoments) {
  expect_data_moments({"unit.activation=linear", "data.type=teacher", "data.inputs=uniform",
                       "data.units=[{weight=2, theta=[1,0]}, {weight=-1, theta=[0,3]}]",
                       "data.lower=0,-1", "data.upper=1,2"},
                      {0.5, 0.5, 1.0 / 3, 0.25, 1, -0.5});
  // The teacher's output is the constant 1, so the mean label is 2 sigmoid(1) − 1.
  const Strings classes{"unit={type='affine', activation='linear'}", "loss.type=logistic",
                        "data={type='teacher', units=[{theta=[0,1]}]}"};
  expect_data_moments(classes, {0, 0, 1, 0, 0, std::tanh(0.5)});
  EXPECT_EQ(small_case_with(classes).notes.size(), 1);
  Strings signs = classes;
  signs.emplace_back("data.labels=sign");
  expect_data_moments(signs, {0, 0, 1, 0, 0, 1});
}

TEST(Data, QuadratureGivesTheMeanOfAnErfUnit) {
  const Model model = small_case_with({}).model();
  const Samples rule = model.data->quadrature(24);
  const Point theta{1.5, -2};
  double mean = 0;
  for (std::size_t q = 0; q < rule.size(); ++q) {
    mean += rule.weights[q] * model.unit->value(rule.x(q), theta);
  }
  EXPECT_NEAR(mean, std::erf(0.5 / std::sqrt(1 + 2 * 0.04 * 6.25)), 1e-12);
  EXPECT_LT(rule.size(), 24 * 24);
}

TEST(Data, QuadratureGivesTheArcsineKernel) {
  const Model model =
      small_case_with({"data={type='teacher', units=[{theta=[0.6,-0.3]}]}"}).model();
  const Samples rule = model.data->quadrature(200);
  double kernel = 0;
  for (std::size_t q = 0; q < rule.size(); ++q) {
    kernel += rule.weights[q] * rule.labels[q] * model.unit->value(rule.x(q), Point{1, 0.5});
  }
  EXPECT_NEAR(kernel, 2 / pi * std::asin(0.9 / std::sqrt(1.9 * 3.5)), 1e-12);
  EXPECT_TRUE(refuses([&] { model.data->quadrature(201); }, {bad_value, {{"highest", 200}}}));
}

void expect_start_moments(const std::string& keys, const std::array<double, 6>& exact) {
  SCOPED_TRACE(keys);
  const auto start = small_case_with({"initial={" + keys + "}"}).model().initial;
  const Region box = start->support(1e-10).value();
  constexpr int side = 401;
  const Point step{(box.upper[0] - box.lower[0]) / side, (box.upper[1] - box.lower[1]) / side};
  Points centres(side * side, 2);
  for (int j = 0; j < side; ++j) {
    for (int i = 0; i < side; ++i) {
      centres.set(j * side + i,
                  {box.lower[0] + (i + 0.5) * step[0], box.lower[1] + (j + 0.5) * step[1]});
    }
  }
  std::vector<double> density(centres.size());
  start->evaluate(centres, density);
  Moments integrated, drawn;
  for (std::size_t k = 0; k < centres.size(); ++k) {
    integrated.add(centres[k], 1, density[k] * step[0] * step[1]);
  }
  integrated.expect(exact, start->smooth() ? 1e-8 : 1e-3);
  std::mt19937_64 random(2);
  Moments transformed;
  for (int k = 0; k < draws; ++k) {
    const auto uniforms = next_uniforms(random);
    Point theta{0, 0};
    ASSERT_TRUE(start->draw(uniforms, theta));
    drawn.add(theta, 1, 1.0 / draws);
    ASSERT_TRUE(start->transform(uniforms, theta));
    transformed.add(theta, 1, 1.0 / draws);
  }
  drawn.expect(exact, 0.02);
  transformed.expect(exact, 0.02);
}

TEST(Start, DensitiesAndSamplersHaveTheirMoments) {
  expect_start_moments("type='gaussian', mean=[1,0], covariance=[[0.5,0.2],[0.2,0.3]]",
                       {1, 0, 1.5, 0.2, 0.3, 1});
  expect_start_moments(
      "type='gaussian-mixture', components=[{weight=3, mean=[1,0], std=0.5}, {mean=[-1,2]}]",
      {0.5, 0.5, 1.4375, -0.5, 1.4375, 1});
  expect_start_moments("type='uniform', lower=[0,-1], upper=[1,2]",
                       {0.5, 0.5, 1.0 / 3, 0.25, 1, 1});
  expect_start_moments("type='uniform', center=[1,-1], radius=1", {1, -1, 1.25, -1, 1.25, 1});
}

TEST(Start, AFormulaNamesThePlaceWhereItIsNoDensity) {
  const auto start =
      small_case_with({"initial={type='formula', formula='log(theta1)'}"}).model().initial;
  Points theta(1, 2);
  std::vector<double> density(1);
  theta.set(0, {std::numbers::e, 0});
  start->evaluate(theta, density);
  EXPECT_NEAR(density[0], 1, 1e-15);
  EXPECT_TRUE(start->smooth());
  theta.set(0, {0.5, 2});
  EXPECT_TRUE(refuses([&] { start->evaluate(theta, density); },
                      {bad_start, {{"key", "initial.formula"}, {"at", "(0.5, 2)"}}}));
  theta.set(0, {-1, 2});
  EXPECT_TRUE(refuses([&] { start->evaluate(theta, density); }, {bad_start, {{"at", "(-1, 2)"}}}));
}

TEST(Formula, ReadsOrdinaryMathematics) {
  const auto at_two = [](const char* text) { return Formula(text, {"r"})({2}); };
  EXPECT_EQ(at_two("-r^2"), -4);
  EXPECT_EQ(at_two("pi + e"), pi + std::numbers::e);
  EXPECT_EQ(at_two("log(r) + erf(0.25 * r)"), std::log(2) + std::erf(0.5));
  EXPECT_EQ(at_two("(r <= 2) + (r == 2)\n + (r != 2) + (r >= 3 ? 10 : 20)"), 22);
  EXPECT_FALSE(Formula("r < 1", {"r"}).smooth());
  for (const char* text : {"r = 1", "r += 1", "0,5 * r", "x", "r +", "", "r**2", "(r"}) {
    EXPECT_TRUE(refuses([&] { at_two(text); }, {bad_formula, {{"variables", "r"}}})) << text;
  }
}

TEST(Energy, DerivativesHoldNearSingularities) {
  const Energy energy =
      small_case_with({"energy.weight_decay=0.5", "energy.interaction=r^2/2 - log(r)",
                       "energy.confinement=-6*log(theta1) + theta2^4 - theta2^3"})
          .model()
          .energy;
  EXPECT_NEAR(energy.external(Point{1, 2}), 1.25 + 8, 1e-14);
  for (const double a : {1e-12, 1e-7, 1e-3, 0.3, 1.0, 1e3}) {
    EXPECT_NEAR(gradient_of(energy, {a, 1})[0] / (a / 2 - 6 / a), 1, 1e-9) << a;
    EXPECT_NEAR(energy.interaction_slope(a), a - 1 / a, 1e-9 * (a + 1 / a)) << a;
  }
  for (const double b : {-30.0, 0.0, 1e-9, 0.75, 2.0}) {
    const double exact = b / 2 + 4 * b * b * b - 3 * b * b;
    EXPECT_NEAR(gradient_of(energy, {1, b})[1], exact, 1e-10 * (1 + std::abs(exact))) << b;
  }
}

std::shared_ptr<const PrescribedFlow> flow_of(const std::string& keys) {
  return parse_case("initial.type = 'gaussian'\ntime.end = 1\n[velocity]\n" + keys).model().flow;
}

Point velocity(const PrescribedFlow& flow, const Point& theta, double time) {
  Points thetas(1, 2), velocities(1, 2);
  thetas.set(0, theta);
  flow.evaluate(thetas, time, velocities);
  return velocities[0];
}

TEST(Flow, OriginsUndoTheMotion) {
  for (const char* keys :
       {"type = 'rotation'\nperiod = 4", "type = 'swirl'", "type = 'constant'\nvalue = [1, -2]"}) {
    const auto flow = flow_of(keys);
    constexpr int steps = 4000;
    constexpr double dt = 1.5 / steps;
    Point theta{0.3, 0.6};
    for (int k = 0; k < steps; ++k) {
      const Point v = velocity(*flow, theta, k * dt);
      const Point w =
          velocity(*flow, {theta[0] + dt / 2 * v[0], theta[1] + dt / 2 * v[1]}, (k + 0.5) * dt);
      theta = {theta[0] + dt * w[0], theta[1] + dt * w[1]};
    }
    const auto origin = flow->origin({theta[0], theta[1]}, 1.5).value();
    EXPECT_NEAR(origin[0], 0.3, 1e-6) << keys;
    EXPECT_NEAR(origin[1], 0.6, 1e-6) << keys;
  }
  EXPECT_FALSE(flow_of("type = 'swirl'")->origin({0.3, 0.6}, 0.75));
  EXPECT_EQ(velocity(*flow_of("type = 'rotation'"), {1, 0.5}, 0), (Point{0, pi}));
}

TEST(Flow, TheSwirlIsLeVeques) {
  const auto typed = flow_of(
      "type = 'formula'\nv1 = 'sin(pi*theta1)^2 * sin(2*pi*theta2) * cos(pi*t/1.5)'\n"
      "v2 = '-sin(pi*theta2)^2 * sin(2*pi*theta1) * cos(pi*t/1.5)'");
  for (int d = 0; d < 2; ++d) {
    EXPECT_NEAR(velocity(*flow_of("type = 'swirl'"), {0.3, 0.6}, 0.4)[d],
                velocity(*typed, {0.3, 0.6}, 0.4)[d], 1e-15);
  }
  EXPECT_FALSE(typed->steady());
  const auto still = flow_of("type = 'formula'\nv1 = 'theta2'\nv2 = 1");
  EXPECT_TRUE(still->steady());
  EXPECT_EQ(velocity(*still, {2, 3}, 0), (Point{3, 1}));
}

}  // namespace
}  // namespace mirrorflow
