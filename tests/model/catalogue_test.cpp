// Properties that every potential, unit and loss in the catalogue must have.
#include "model/catalogue.hpp"

#include <cmath>
#include <map>
#include <random>

#include "input/toml_document.hpp"
#include "model/vector_math.hpp"
#include "support/cases.hpp"

namespace mirrorflow {
namespace {

template <class Part>
Shared<Part> build(Shared<Part> (*make)(const Section&, const CustomParts&, std::size_t),
                   const std::string& keys) {
  Value tree = parse_toml("part = { " + keys + " }", "test");
  return make(Section(tree, "").section("part"), {}, 2);
}

/// With two parameters.
Shared<Unit> build(decltype(make_unit) make, const std::string& keys) {
  Value tree = parse_toml("part = { " + keys + " }", "test");
  const Section section = Section(tree, "").section("part");
  const Shared<Unit> unit = make(section, {}, {1});
  return unit->parameters() == 2 ? unit : make(section, {}, {2});
}

template <class Part>
Shared<Part> build(Shared<Part> (*make)(const Section&, const CustomParts&),
                   const std::string& keys) {
  Value tree = parse_toml("part = { " + keys + " }", "test");
  return make(Section(tree, "").section("part"), {});
}

template <class Row>
std::string example(const Row& entry) {
  std::string keys = "type = '";
  return keys.append(entry.name).append(entry.example.empty() ? "'" : "', ").append(entry.example);
}

Strings every_potential() {
  Strings all{"type = 'norm-squared', p = 3.5", "type = 'norm-squared', p = 1.3",
              "type = 'norm-squared', p = 2",   "type = 'power', p = 1.5",
              "type = 'power', p = 2",          "type = 'power', p = 2.7"};
  for (const auto& entry : potential_types()) {
    all.push_back(example(entry));
    all.push_back(example(entry) + ", scale = 0.3");
  }
  return all;
}

Strings every_unit() {
  Strings all;
  for (const auto& entry : unit_types()) {
    all.push_back(example(entry));
    if (entry.keys.empty() || entry.keys.front() != "activation") continue;
    for (const Option& f : activation_options()) {
      all.emplace_back("type = '").append(entry.name).append("', activation = '");
      all.back().append(f.name).append("'");
      if (f.name == "formula") all.back().append(", formula = 'z / (1 + exp(-z))'");
    }
  }
  return all;
}

class Catalogue : public testing::Test {
 protected:
  double uniform(double reach) { return std::uniform_real_distribution(-reach, reach)(random_); }

  /// Clear of the domain's boundary and of the axes, where differences lose their accuracy.
  Point inside(const Potential& potential) {
    while (true) {
      const Point t{uniform(2), uniform(2)};
      if (std::min(std::abs(t[0]), std::abs(t[1])) > 0.05 &&
          potential.contains(Point{t[0] - 0.05, t[1] - 0.05}) &&
          potential.contains(Point{t[0] + 0.05, t[1] + 0.05})) {
        return t;
      }
    }
  }

  template <class Function>
  static double difference(const Function& f, Point at, int d) {
    constexpr double step = 1e-6;
    at[d] += step;
    const double above = f(at);
    at[d] -= 2 * step;
    return (above - f(at)) / (2 * step);
  }

  static Point gradient(const Potential& potential, const Point& theta) {
    Point omega{0, 0};
    potential.gradient(theta, omega);
    return omega;
  }

 private:
  std::mt19937_64 random_{2024};
};

TEST_F(Catalogue, PotentialsAreConsistentAndStrictlyConvex) {
  for (const std::string& keys : every_potential()) {
    SCOPED_TRACE(keys);
    const Shared<Potential> part = build(make_potential, keys);
    const Potential& psi = *part;
    std::array<double, 4> first{};
    psi.hessian(inside(psi), first);
    for (int trial = 0; trial < 40; ++trial) {
      const Point a = inside(psi), b = inside(psi), c = inside(psi);
      const Point omega = gradient(psi, a);
      ASSERT_TRUE(psi.contains_mirror(omega));
      Point back{0, 0};
      psi.inverse_gradient(omega, back);
      std::array<double, 4> h{};
      psi.hessian(a, h);
      for (int i = 0; i < 2; ++i) {
        ASSERT_NEAR(back[i], a[i], 1e-13);
        const double slope = difference([&](const Point& t) { return psi.value(t); }, a, i);
        ASSERT_NEAR(omega[i], slope, 1e-7 * (1 + std::abs(slope)));
        for (int j = 0; j < 2; ++j) {
          const double bend = difference([&](const Point& t) { return gradient(psi, t)[i]; }, a, j);
          ASSERT_NEAR(h[2 * i + j], bend, 1e-7 * (1 + std::abs(bend)));
        }
      }
      ASSERT_GT(h[0], 0);
      ASSERT_GT(h[0] * h[3] - h[1] * h[2], 0);
      ASSERT_EQ(psi.separable(), h[1] == 0);
      ASSERT_EQ(psi.quadratic(), h == first);

      const Point at_b = gradient(psi, b), at_c = gradient(psi, c);
      const auto bregman = [&](const Point& x, const Point& y) {
        const Point slope = gradient(psi, y);
        return psi.value(x) - psi.value(y) - slope[0] * (x[0] - y[0]) - slope[1] * (x[1] - y[1]);
      };
      ASSERT_GT(bregman(a, b), 0);
      ASSERT_NEAR(bregman(a, b) + bregman(b, c) - bregman(a, c),
                  (at_c[0] - at_b[0]) * (a[0] - b[0]) + (at_c[1] - at_b[1]) * (a[1] - b[1]), 1e-11);
    }
  }
}

TEST_F(Catalogue, PotentialsHaveTheirStatedValues) {
  using std::log, std::sqrt, std::exp, std::pow;
  const double a = 0.2, b = 0.5;
  const std::map<std::string_view, double> expected{
      {"euclidean", 0.145},
      {"quadratic", 0.215},
      {"norm-squared", pow(pow(a, 1.5) + pow(b, 1.5), 2 / 1.5)},
      {"power", 0.133},
      {"quasi-norm", -sqrt(a) - sqrt(b)},
      {"shannon", a * log(a) + b * log(b) - 0.7},
      {"bit", a * log(a) + 0.8 * log(0.8) + log(b)},
      {"burg", log(10)},
      {"hellinger", -sqrt(0.96) - sqrt(0.75)},
      {"exponential", exp(a) + exp(b)},
      {"inverse", 7},
      {"softplus", log(1 + exp(a)) + log(1 + exp(b))},
      {"gamma", log(10)},
      {"hypentropy", a * std::asinh(0.4) + b * std::asinh(1) - sqrt(0.29) - sqrt(0.5)},
      {"simplex", a * log(a) + b * log(b) + 0.3 * log(0.3)}};
  for (const auto& entry : potential_types()) {
    if (!expected.contains(entry.name)) continue;
    const Point theta = entry.name == "gamma" ? Point{-a, -b} : Point{a, b};
    EXPECT_NEAR(build(make_potential, example(entry) + ", scale = 3")->value(theta),
                3 * expected.at(entry.name), 1e-14)
        << entry.name;
  }
}

TEST_F(Catalogue, PotentialsAreDefinedOnTheAxesAndAtTheOrigin) {
  for (const std::string& keys : every_potential()) {
    SCOPED_TRACE(keys);
    const Shared<Potential> psi = build(make_potential, keys);
    for (const Point& theta : {Point{0, 0}, Point{0, -0.5}, Point{0.5, 0}, Point{1e-200, 0}}) {
      if (!psi->contains(theta)) continue;
      Point omega{0, 0}, back{0, 0};
      psi->gradient_many(1, theta, omega);
      psi->inverse_gradient_many(1, omega, back);
      EXPECT_TRUE(std::isfinite(psi->value(theta)));
      for (int d = 0; d < 2; ++d) EXPECT_NEAR(back[d], theta[d], 1e-14);
      std::array<double, 4> h{};
      psi->hessian(theta, h);
      for (const double entry : h) EXPECT_FALSE(std::isnan(entry));
    }
  }
}

TEST_F(Catalogue, BatchesOfPotentialsMatchSinglePoints) {
  for (const std::string& keys : every_potential()) {
    SCOPED_TRACE(keys);
    const Shared<Potential> psi = build(make_potential, keys);
    constexpr std::size_t n = 263;
    Points thetas(n, 2), omegas(n, 2), back(n, 2);
    for (std::size_t k = 0; k < n; ++k) thetas.set(k, inside(*psi));
    psi->gradient_many(n, thetas.coordinates, omegas.coordinates);
    psi->inverse_gradient_many(n, omegas.coordinates, back.coordinates);
    for (std::size_t k = 0; k < n; ++k) {
      Point alone{0, 0};
      psi->gradient_many(1, thetas[k], alone);
      ASSERT_EQ(omegas[k], alone);
      for (int d = 0; d < 2; ++d) {
        ASSERT_NEAR(alone[d], gradient(*psi, thetas[k])[d], 1e-14 * (1 + std::abs(alone[d])));
        ASSERT_NEAR(back[k][d], thetas[k][d], 1e-13);
      }
    }
  }
}

TEST_F(Catalogue, UnitsMatchTheirDifferencesInAnyBatch) {
  for (const std::string& keys : every_unit()) {
    SCOPED_TRACE(keys);
    const Shared<Unit> unit = build(make_unit, keys);
    EXPECT_EQ(unit->smooth(), keys.find("relu") == std::string::npos);
    constexpr std::size_t n = 263;
    std::vector<double> x(unit->inputs()), values(n), alone(n), by_default(n);
    Points thetas(n, 2), slopes(n, 2), default_slopes(n, 2);
    for (double& coordinate : x) coordinate = uniform(2);
    for (double& coordinate : thetas.coordinates) coordinate = uniform(3);
    unit->evaluate_many(x, n, thetas.coordinates, values, slopes.coordinates);
    unit->evaluate_many(x, n, thetas.coordinates, alone, {});
    unit->Unit::evaluate_many(x, n, thetas.coordinates, by_default, default_slopes.coordinates);
    ASSERT_EQ(values, alone);
    ASSERT_EQ(values, by_default);
    ASSERT_EQ(slopes.coordinates, default_slopes.coordinates);
    const auto value = [&](const Point& theta) { return unit->value(x, theta); };
    for (std::size_t k = 0; k < n; ++k) {
      for (int d = 0; d < 2; ++d) ASSERT_NEAR(slopes[k][d], difference(value, thetas[k], d), 1e-8);
    }
  }
}

TEST_F(Catalogue, ActivationsMatchTheStandardLibrary) {
  const std::map<std::string, double (*)(double)> exact{
      {"erf", [](double z) { return std::erf(z); }},
      {"tanh", [](double z) { return std::tanh(z); }},
      {"sigmoid", [](double z) { return (1 + std::tanh(z / 2)) / 2; }},
      {"softplus", [](double z) { return z > 40 ? z : std::log(1 + std::exp(z)); }},
      {"relu", [](double z) { return std::max(z, 0.0); }},
      {"linear", [](double z) { return z; }}};
  std::vector<double> arguments{0, 1e-300, 40, -40, 1e3, -1e3, 1e200, -1e200};
  for (int k = -4000; k <= 4000; ++k) arguments.push_back(k / 499.0);
  for (const auto& [name, f] : exact) {
    const auto unit = build(make_unit, "type = 'ridge', activation = '" + name + "'");
    for (const double z : arguments) {
      ASSERT_NEAR(unit->value(Point{1, 0}, Point{z, 3}), f(z), 6e-16 * std::max(1.0, f(z)))
          << name << " at " << z;
    }
  }
  const auto erf = build(make_unit, "type = 'ridge'");
  EXPECT_EQ(erf->value(Point{1, 1}, Point{0.3, -0.3}), 0);
  EXPECT_TRUE(std::isnan(erf->value(Point{1, 1}, Point{NAN, 0})));
}

TEST_F(Catalogue, UnitsHaveTheirStatedForms) {
  const Point theta{0.5, -1.5};
  const std::vector<double> x{0.4};
  EXPECT_NEAR(build(make_unit, "type = 'affine'")->value(x, theta), std::erf(-1.3), 1e-15);
  EXPECT_NEAR(build(make_unit, "type = 'two-layer'")->value(x, theta), -1.5 * std::erf(0.2), 1e-15);
  EXPECT_NEAR(build(make_unit, "type = 'bump', width = 2")->value(Point{1.5, 0.5}, theta),
              std::exp(-5.0 / 8), 1e-15);
  Point slope{0, 0};
  build(make_unit, "type = 'ridge', activation = 'relu'")->gradient(Point{3, 1}, theta, slope);
  EXPECT_EQ(slope, (Point{1.5, 0.5}));
}

TEST_F(Catalogue, LossesAreConvexWithTheRightDerivative) {
  for (const auto& entry : loss_types()) {
    SCOPED_TRACE(entry.name);
    const Shared<Loss> loss = build(make_loss, example(entry));
    for (int trial = 0; trial < 100; ++trial) {
      const double y = loss->margin() ? 2 * (trial % 2) - 1 : uniform(2);
      const double h = uniform(3), other = uniform(3);
      const auto value = [&](const Point& at) { return loss->value(y, at[0]); };
      ASSERT_NEAR(loss->derivative(y, h), difference(value, {h, 0}, 0), 1e-7);
      ASSERT_GE(loss->value(y, other) + 1e-14,
                loss->value(y, h) + loss->derivative(y, h) * (other - h));
    }
  }
  EXPECT_EQ(build(make_loss, "type = 'squared'")->value(1, 4), 4.5);
  EXPECT_EQ(build(make_loss, "type = 'huber', delta = 2")->value(1, 4), 4);
  EXPECT_EQ(build(make_loss, "type = 'exponential'")->value(-1, 2), std::exp(2));
  EXPECT_EQ(build(make_loss, "type = 'logistic'")->value(-1, 1000), 1000);
  EXPECT_EQ(build(make_loss, "type = 'logistic'")->derivative(-1, 1000), 1);
}

TEST(VectorMath, MatchesTheStandardLibrary) {
  constexpr std::size_t n = 1001;
  std::vector<double> x(n), u(n), a(n), b(n);
  for (std::size_t k = 0; k < n; ++k) {
    x[k] = 1.399 * k - 700;
    u[k] = (k + 0.5) / n;
  }
  exp_many(n, x.data(), a.data());
  log_many(n, a.data(), b.data());
  for (std::size_t k = 0; k < n; ++k) {
    ASSERT_NEAR(a[k] / std::exp(x[k]), 1, 1e-15);
    ASSERT_NEAR(b[k] / std::log(a[k]), 1, 1e-15);
  }
  sinh_many(n, x.data(), a.data());
  for (std::size_t k = 0; k < n; ++k) ASSERT_NEAR(a[k] / std::sinh(x[k]), 1, 1e-15);
  asinh_many(n, a.data(), b.data());
  for (std::size_t k = 0; k < n; ++k) ASSERT_NEAR(b[k] / x[k], 1, 1e-15);
  sincos_many(n, x.data(), a.data(), b.data());
  for (std::size_t k = 0; k < n; ++k) {
    ASSERT_NEAR(a[k], std::sin(x[k]), 1e-15);
    ASSERT_NEAR(b[k], std::cos(x[k]), 1e-15);
  }
  normal_many(n, u.data(), u.data(), a.data(), b.data());
  for (std::size_t k = 0; k < n; ++k) {
    ASSERT_NEAR(a[k], std::sqrt(-2 * std::log(u[k])) * std::cos(2 * M_PI * u[k]), 1e-14);
    ASSERT_NEAR(b[k], std::sqrt(-2 * std::log(u[k])) * std::sin(2 * M_PI * u[k]), 1e-14);
  }
}

TEST(VectorMath, HandlesTheEndsOfTheRange) {
  const double x[] = {-HUGE_VAL, 0, HUGE_VAL, NAN};
  double y[4];
  exp_many(4, x, y);
  EXPECT_EQ((std::vector{y[0], y[1], y[2]}), (std::vector{0.0, 1.0, HUGE_VAL}));
  EXPECT_TRUE(std::isnan(y[3]));
  sinh_many(4, x, y);
  EXPECT_EQ((std::vector{y[0], y[1], y[2]}), (std::vector{-HUGE_VAL, 0.0, HUGE_VAL}));
  EXPECT_TRUE(std::isnan(y[3]));
  log_many(4, x, y);
  EXPECT_EQ((std::vector{y[1], y[2]}), (std::vector{-HUGE_VAL, HUGE_VAL}));
  EXPECT_TRUE(std::isnan(y[0]) && std::isnan(y[3]));
}

}  // namespace
}  // namespace mirrorflow
