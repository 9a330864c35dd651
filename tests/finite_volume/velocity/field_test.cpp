#include <fmt/core.h>

#include <numbers>

#include "support/scratch.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

std::vector<Point> velocities(Upwind& solver) {
  std::vector<Point> all(solver.mesh().cells().size());
  solver.right_hand_side().for_each_velocity(
      [&](const Index& cell, const Point& v) { all[solver.mesh().cells().place(cell)] = v; });
  return all;
}

double largest_gap(const std::vector<Point>& a, const std::vector<Point>& b) {
  double gap = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    for (int d = 0; d < most_mesh_dimensions; ++d) gap = worse(gap, std::abs(a[k][d] - b[k][d]));
  }
  return gap;
}

/// At the start and at the end of a run, relative to the start's largest speed.
void expect_tolerance_against_the_direct_sum(const Case& problem) {
  Upwind fast(problem, Communicator::world());
  ASSERT_EQ(fast.field().report().method, "interpolated");
  Case same = fast.problem();
  same.field.method = FieldMethod::direct;
  Upwind direct(same, Communicator::world());
  ASSERT_EQ(direct.field().report().method, "direct");
  const std::vector<Point> exact = velocities(direct);
  const double allowed =
      same.field.tolerance.value() * largest_gap(exact, std::vector<Point>(exact.size()));
  EXPECT_LE(largest_gap(velocities(fast), exact), allowed);

  while (!fast.finished()) fast.advance();
  CellArray masses = direct.mesh().make_array();
  for_each(direct.mesh().cells(), [&](const Index& cell) { masses[cell] = fast.masses()[cell]; });
  direct.restart(std::move(masses), fast.stepper().state());
  EXPECT_LE(largest_gap(velocities(fast), velocities(direct)), allowed);
  EXPECT_NEAR(fast.measure().risk, direct.measure().risk, same.field.tolerance.value());
}

TEST(Field, MeetsItsToleranceOnTheExamples) {
  for (const char* name : {"triangles-p2", "triangles-p1.5-mirror", "logistic-power3", "shannon",
                           "two-layer", "teacher", "bump"}) {
    SCOPED_TRACE(name);
    expect_tolerance_against_the_direct_sum(example_case(name, {"mesh.cells=200,171"}));
  }
}

TEST(Field, MeetsItsToleranceWithThreeParameters) {
  const Strings mesh{"mesh.cells=70,41,30", "mesh.lower=-4", "mesh.upper=4", "time.end=0.5",
                     "field.tolerance=1e-5"};
  for (Strings settings :
       {Strings{}, {"potential.type=power", "potential.p=1.5", "mesh.coordinates=mirror"}}) {
    settings.insert(settings.end(), mesh.begin(), mesh.end());
    expect_tolerance_against_the_direct_sum(example_case("network-3d", settings));
  }
}

TEST(Field, MeetsOtherTolerancesAtEveryOrder) {
  for (const auto& [tolerance, order] : {std::pair{"1e-3", "1"}, {"1e-9", "4"}, {"1e-12", "2"}}) {
    SCOPED_TRACE(tolerance);
    expect_tolerance_against_the_direct_sum(example_case(
        "logistic-power3",
        {"mesh.cells=150,161", "time.end=0.3", std::string("field.tolerance=") + tolerance,
         std::string("scheme.order=") + order}));
  }
}

TEST(Field, MeetsItsToleranceOnManyRows) {
  const Scratch scratch;
  std::mt19937 generator(3);
  std::normal_distribution<double> normal;
  std::string text = "a,b,y\n";
  for (int row = 0; row < 9000; ++row) {
    const double a = normal(generator);
    const double b = normal(generator) / 2;
    text += fmt::format("{},{},{}\n", a, b, a * a + b + normal(generator) > 1 ? 1 : -1);
  }
  const std::string data = scratch.write("rows.csv", text);
  for (const std::string loss : {"squared", "logistic"}) {
    SCOPED_TRACE(loss);
    const Case problem = small_case_with(
        {"data.type=csv", "data.file=" + data, "data.features=['a','b']", "data.label=y",
         "loss.type=" + loss, "mesh.cells=72", "mesh.lower=-2.5", "mesh.upper=2.5", "time.end=1"});
    EXPECT_GT(Upwind(problem, Communicator::world()).field().report().modes, 0);
    expect_tolerance_against_the_direct_sum(problem);
  }
}

/// Calls visit(cell, θ) for each cell of a primal mesh.
template <class Visit>
void for_each_centre(const Mesh& mesh, Visit visit) {
  for_each(mesh.cells(), [&](const Index& cell) { visit(cell, mesh.centre(cell)); });
}

/// Φ = V + Σ m U(·, θ′), eq. (19) of the paper, on rough masses.
template <class Single, class Pair>
void expect_first_variation(const Case& problem, Single v, Pair u, double tolerance) {
  Upwind solver(problem, Communicator::world());
  solver.restart(random_masses(solver.mesh(), 11), {});
  const CellArray phi = solver.field().first_variation();
  for_each_centre(solver.mesh(), [&](const Index& cell, const Point& theta) {
    double sum = v(theta);
    for_each_centre(solver.mesh(), [&](const Index& source, const Point& other) {
      sum += solver.masses()[source] * u(theta, other);
    });
    EXPECT_NEAR(phi[cell], sum, tolerance);
  });
}

double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1]; }

TEST(Field, TheDirectSumIsThePapersMeshConvolution) {
  const Case problem =
      example_case("triangles-p2", {"mesh.cells=9,8", "mesh.lower=-3", "mesh.upper=2",
                                    "field.method=direct", "field.quadrature=3"});
  const Samples data = problem.model().data->quadrature(3);
  const auto mean = [&](auto term) {
    double sum = 0;
    for (std::size_t q = 0; q < data.size(); ++q)
      sum += data.weights[q] * term(Point{data.x(q)[0], data.x(q)[1]}, data.labels[q]);
    return sum;
  };
  const auto v = [&](const Point& a) {
    return mean([&](const Point& x, double y) { return -y * std::erf(dot(a, x)); });
  };
  const auto u = [&](const Point& a, const Point& b) {
    return mean([&](const Point& x, double) { return std::erf(dot(a, x)) * std::erf(dot(b, x)); });
  };
  expect_first_variation(problem, v, u, 1e-14);
}

TEST(Field, MatchesTheClosedFormsForErfUnits) {
  const auto with_data = [](const std::string& components) {
    return small_case_with({"mesh.cells=10", "mesh.lower=-1", "mesh.upper=1", "field.method=direct",
                            "field.tolerance=1e-11", "data.components=" + components});
  };
  const auto zero = [](auto...) { return 0.0; };
  const auto u = [](const Point& a, const Point& b) {
    return 2 / std::numbers::pi *
           std::asin(2 * dot(a, b) / std::sqrt((1 + 2 * dot(a, a)) * (1 + 2 * dot(b, b))));
  };
  expect_first_variation(with_data("[{ label = 0, mean = [0, 0], std = 1 }]"), zero, u, 1e-9);

  // Φ is linear in the label, so two labels leave V alone.
  std::array<CellArray, 2> phi;
  std::unique_ptr<Upwind> solver;
  for (int label = 0; label < 2; ++label) {
    solver = std::make_unique<Upwind>(
        with_data(fmt::format("[{{ label = {}, mean = [0.7, -1.1], std = 0.5 }}]", label)),
        Communicator::world());
    phi[label] = solver->field().first_variation();
  }
  for_each_centre(solver->mesh(), [&](const Index& cell, const Point& theta) {
    EXPECT_NEAR(phi[1][cell] - phi[0][cell],
                -std::erf(dot(theta, {0.7, -1.1}) / std::sqrt(1 + 0.5 * dot(theta, theta))), 1e-9);
  });
}

}  // namespace
}  // namespace mirrorflow
