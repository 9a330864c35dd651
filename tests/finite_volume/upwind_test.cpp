#include <fmt/core.h>

#include "mesh/integrate.hpp"
#include "model/catalogue.hpp"
#include "study/distance.hpp"
#include "study/exact.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

TEST(Upwind, KeepsRoughMassesNonNegativeAndConservedAtTheLargestStep) {
  std::vector<Strings> schemes{{"scheme.order=1"}, {"scheme.order=4"}, {"scheme.limiter=koren"}};
  for (const std::string limiter : {"minmod", "van-leer", "mc"}) {
    for (const std::string integrator : {"auto", "runge-kutta"})
      schemes.push_back({"scheme.limiter=" + limiter, "scheme.integrator=" + integrator});
  }
  const std::vector<Strings> meshes{
      {},
      {"mesh.coordinates=mirror"},
      {"mesh.grading=6,3"},
      {"potential.type=hypentropy", "mesh.boundary=periodic"},
      {"potential.type=quadratic", "potential.matrix=[[2,1.5],[1.5,2]]"}};
  unsigned seed = 0;
  for (const Strings& scheme : schemes) {
    for (Strings settings : meshes) {
      settings.insert(settings.end(), scheme.begin(), scheme.end());
      SCOPED_TRACE(testing::PrintToString(settings));
      settings.insert(settings.end(), {"scheme.cfl=1", "mesh.cells=23,18", "time.end=100"});
      Upwind solver(small_case_with(settings), Communicator::world());
      solver.restart(random_masses(solver.mesh(), ++seed), {});
      for (int step = 0; step < 12; ++step) {
        solver.advance();
        ASSERT_GE(solver.measure().min_density, 0);
        ASSERT_NEAR(solver.measure().mass, 1, 1e-14);
      }
    }
  }
}

/// A linear unit that moves a small Gaussian by about its width, well inside the domain.
Case linear_case(const auto& entry, int cells, bool mirror) {
  const auto text = [&](const Point& centre) {
    return fmt::format(
        "potential = {{ type = '{}'{}{} }}\n"
        "unit = {{ type = 'ridge', activation = 'linear' }}\n"
        "loss.type = 'squared'\n"
        "data = {{ type = 'gaussian-mixture', components = [{{ label = 2, mean = [1, -0.7], std = "
        "0.3 }}] }}\n"
        "initial = {{ type = 'gaussian', mean = [{}, {}], std = 0.02 }}\n"
        "time.end = 1\n",
        entry.name, entry.example.empty() ? "" : ", ", entry.example, centre[0], centre[1]);
  };
  const Point centre = entry.name == "gamma" ? Point{-0.36, -0.34} : Point{0.32, 0.34};
  Case problem = parse_case(text(centre));
  const Potential& potential = *problem.model().potential;
  std::array<double, 4> hessian{};
  potential.hessian(centre, hessian);
  const double end = 0.008 * (std::min(hessian[0], hessian[3]) - std::abs(hessian[1]));
  problem.posed = std::make_shared<Problem>(Problem{problem.model(), {}, {end, {0, end}}});

  Region box{{1e9, 1e9}, {-1e9, -1e9}};
  for (int k = 0; k < 64; ++k) {
    Point point{centre[0] + 0.14 * std::cos(k / 10.0), centre[1] + 0.14 * std::sin(k / 10.0)};
    if (mirror) potential.gradient(Point(point), point);
    for (int d = 0; d < 2; ++d) {
      box.lower[d] = std::min(box.lower[d], point[d]);
      box.upper[d] = std::max(box.upper[d], point[d]);
    }
  }
  problem.mesh.box = box;
  problem.mesh.cells = {cells, cells};
  problem.mesh.coordinates = mirror ? Coordinates::mirror : Coordinates::primal;
  problem.scheme.order = 4;
  return problem;
}

TEST(Upwind, EveryPotentialConvergesToTheLinearUnitsSolution) {
  for (const auto& entry : potential_types()) {
    for (const bool mirror : {false, true}) {
      SCOPED_TRACE(fmt::format("{}, mirror = {}", entry.name, mirror));
      const Case reference = linear_case(entry, 4, mirror);
      const ExactSolution exact = exact_solution(reference, Communicator::world()).value();
      std::vector<double> errors;
      for (const int cells : {64, 128}) {
        const Case problem = linear_case(entry, cells, mirror);
        const Upwind start(problem, Communicator::world());
        const auto solver = solved(problem);
        CellArray masses = exact.masses(solver->mesh());
        normalise(solver->mesh(), masses);
        errors.push_back(distance(solver->mesh(), solver->masses(), masses).l1);
        EXPECT_GT(distance(solver->mesh(), start.masses(), masses).l1, 0.2);
        EXPECT_NEAR(solver->measure().risk, exact.risk.value(), 1e-5);
      }
      EXPECT_LT(errors[1], 1e-3);
      EXPECT_GE(std::log2(errors[0] / errors[1]), 3.7) << errors[1];
    }
  }
}

}  // namespace
}  // namespace mirrorflow
