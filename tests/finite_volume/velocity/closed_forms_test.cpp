// Each way to the mesh's velocity, against a formula.
#include <numbers>

#include "finite_volume/velocity/gridded_risk.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

/// The largest error at the vertices of a primal mesh in the plane.
template <class Exact>
double velocity_error(Upwind& solver, const Exact& exact) {
  const Mesh& mesh = solver.mesh();
  double error = 0;
  for (const Block& tile : make_tiles(2, mesh.block().count)) {
    const TileVelocity v = solver.field().velocity(tile);
    for_each(tile.grown(2, 0, 1), [&](const Index& vertex) {
      const Point wanted = exact(mesh.edge(0, vertex[0]), mesh.edge(1, vertex[1]));
      for (int d = 0; d < 2; ++d)
        error = worse(error, std::abs(v[d][vertex - tile.first] - wanted[d]));
    });
  }
  return error;
}

double erf_slope(double z) { return 2 * std::numbers::inv_sqrtpi * std::exp(-z * z); }

TEST(MeshVelocity, AddsAPrescribedOneToTheExternalForce) {
  Upwind solver(case_of_dimension(2, {"mesh.cells=90,70", "energy.confinement=cos(theta1 - theta2)",
                                      "velocity.type=rotation", "velocity.center=[1, 0]"}),
                Communicator::world());
  const auto exact = [](double x, double y) {
    const double turn = 2 * std::numbers::pi;
    return Point{-turn * y - x + std::sin(x - y), turn * (x - 1) - y - std::sin(x - y)};
  };
  EXPECT_LT(velocity_error(solver, exact), 1e-6);
}

/// The kernel exp(−r²/2) adds 1 to the variance of a normal density.
TEST(MeshVelocity, OfAnInteractionIsRightByTheFftAndByInterpolation) {
  for (const auto& [grading, way] : {std::pair{"1", "fft"}, {"1.5", "interpolated"}}) {
    Upwind solver(
        case_of_dimension(2, {"mesh.cells=96,80", "mesh.lower=-3", "mesh.upper=3", "scheme.order=4",
                              std::string("mesh.grading=") + grading, "initial.mean=[0.2, 0]",
                              "energy.weight_decay=0", "energy.interaction=exp(-r^2/2)"}),
        Communicator::world());
    ASSERT_EQ(solver.field_report().interaction, way);
    const auto exact = [](double x, double y) {
      const double factor = std::exp(-((x - 0.2) * (x - 0.2) + y * y) / 2.5) / (1.25 * 1.25);
      return Point{factor * (x - 0.2), factor * y};
    };
    EXPECT_LT(velocity_error(solver, exact), 5e-6) << way;
  }
}

Upwind erf_units_on(const std::string& component, const std::string& mean) {
  return {small_case_with({"potential.p=2", "mesh.cells=40", "mesh.lower=-1", "mesh.upper=1",
                           "field.tolerance=1e-7", "initial.mean=" + mean,
                           "data.components=[" + component + "]"}),
          Communicator::world()};
}

/// A symmetric density predicts zero, and then v = ∇ y erf(θ·μ / √(1 + 2σ²‖θ‖²)).
TEST(MeshVelocity, ByModesFollowsTheLabels) {
  Upwind solver = erf_units_on("{ label = 1, mean = [0.7, -1.1], std = 0.5 }", "[0, 0]");
  ASSERT_GT(solver.field_report().modes, 0);
  const auto exact = [](double x, double y) {
    const double square = 1 + (x * x + y * y) / 2;
    const double along = 0.7 * x - 1.1 * y;
    const double factor = erf_slope(along / std::sqrt(square)) / std::sqrt(square);
    return Point{factor * (0.7 - along * x / 2 / square), factor * (-1.1 - along * y / 2 / square)};
  };
  EXPECT_LT(velocity_error(solver, exact), 3e-7);
}

/// For standard normal inputs, two units interact by the arcsine kernel of Williams (1997).
TEST(MeshVelocity, ByModesFollowsThePredictions) {
  Upwind solver = erf_units_on("{ label = 0, mean = [0, 0], std = 1 }", "[0.4, -0.2]");
  ASSERT_GT(solver.field_report().modes, 0);
  const auto exact = [&](double x, double y) {
    const double own = 1 + 2 * (x * x + y * y);
    Point v{0, 0};
    for_each(solver.mesh().cells(), [&](const Index& cell) {
      const Point other = solver.mesh().centre(cell);
      const double dot = x * other[0] + y * other[1];
      const double theirs = 1 + 2 * (other[0] * other[0] + other[1] * other[1]);
      const double factor =
          4 / std::numbers::pi * solver.masses()[cell] / std::sqrt(own * theirs - 4 * dot * dot);
      v[0] -= factor * (other[0] - 2 * dot * x / own);
      v[1] -= factor * (other[1] - 2 * dot * y / own);
    });
    return v;
  };
  EXPECT_LT(velocity_error(solver, exact), 3e-7);
}

TEST(MeshVelocity, ByALatticeOfTheInputsTendsToTheSumOverTheRows) {
  const Case problem = small_case_with({});
  const Model& model = problem.model();
  const Samples rows = model.data->quadrature(40);
  const Points thetas = tensor_points({{-2, 0.3, 1.5}, {-1, 2}});
  const std::vector masses{0.1, 0.3, 0.05, 0.15, 0.2, 0.2};
  std::vector<double> exact(2 * thetas.size());
  for (std::size_t q = 0; q < rows.size(); ++q) {
    const auto z = [&](std::size_t k) {
      return thetas[k][0] * rows.x(q)[0] + thetas[k][1] * rows.x(q)[1];
    };
    double residual = -rows.labels[q];
    for (std::size_t k = 0; k < thetas.size(); ++k) residual += masses[k] * std::erf(z(k));
    for (std::size_t e = 0; e < exact.size(); ++e) {
      exact[e] += rows.weights[q] * residual * erf_slope(z(e % thetas.size())) *
                  rows.x(q)[e / thetas.size()];
    }
  }
  const auto error = [&](double spacing) {
    const auto risk = gridded_risk({model.unit, model.loss, rows}, spacing, 100'000);
    const auto response =
        risk->respond(FeatureTable(*risk, thetas, UnitTable::values).integrate(masses));
    const std::vector<double> slopes =
        FeatureTable(*risk, thetas, UnitTable::slopes).combine(response.coefficients);
    double gap = 0;
    for (std::size_t e = 0; e < exact.size(); ++e) gap = worse(gap, std::abs(slopes[e] - exact[e]));
    return gap;
  };
  EXPECT_LT(error(0.25), 1e-6);
  EXPECT_LT(error(0.25), error(0.5) / 50);
}

}  // namespace
}  // namespace mirrorflow
