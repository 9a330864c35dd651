#include "transport/diffusion.hpp"

#include <cmath>

#include "support/meshes.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

Plane diffused(const Mesh& mesh, const Strings& energy, const Plane& masses, double step) {
  const Geometry geometry(mesh, 2);
  Diffusion diffusion(mesh, geometry, small_case_with(energy).model.energy, masses, Drift::with_diffusion);
  StateVector start(mesh, mesh.copy_of(masses));
  StateVector result(mesh);
  diffusion.advance(start, step, result);
  return mesh.copy_of(result);
}

const Strings well{"energy.temperature=0.7", "energy.weight_decay=0.3"};

TEST(Diffusion, ConservesMassKeepsItsSignAndCommutesWithReflection) {
  std::mt19937 generator(1);
  for (std::size_t shape = 0; shape < mesh_shapes.size(); ++shape) {
    for (const double step : {1e-3, 0.1, 100.0}) {
      SCOPED_TRACE(fmt::format("shape {}, step {}", shape, step));
      const Mesh mesh = random_mesh(mesh_shapes[shape], generator);
      const Plane masses = random_masses(mesh, generator());
      const Plane result = diffused(mesh, well, masses, step);
      EXPECT_NEAR(mesh.total(result), 1, 1e-12);
      EXPECT_GT(largest_gap(mesh.cells(), masses, result), 1e-5);
      // Off-diagonal terms may give a link a negative conductance.
      if (mesh.chart().potential().separable())
        for_each(mesh.cells(), [&](int i, int j) { ASSERT_GE(result(i, j), -1e-12); });
      for (int d = 0; d < mesh_dimensions; ++d) {
        const Plane image = diffused(mesh, well, reflected(mesh, d, masses), step);
        EXPECT_LT(largest_gap(mesh.cells(), image, reflected(mesh, d, result)), 1e-11);
      }
    }
  }
}

TEST(Diffusion, LeavesTheGibbsStateAsItIs) {
  std::mt19937 generator(2);
  for (const Strings& shape : mesh_shapes) {
    const Mesh mesh = random_mesh(shape, generator);
    const Geometry geometry(mesh, 2);
    Plane gibbs = mesh.make_plane();
    for_each(mesh.cells(), [&](int i, int j) {
      const Point theta = mesh.chart().theta(tensor_points({mesh.centre(0, i)}, {mesh.centre(1, j)}))[0];
      gibbs(i, j) = geometry.area(i, j) * std::exp(-0.15 * (theta[0] * theta[0] + theta[1] * theta[1]) / 0.7);
    });
    EXPECT_LT(largest_gap(mesh.cells(), diffused(mesh, well, gibbs, 1), gibbs), 1e-12);
  }
}

/// div(A⁻¹∇ρ) for ρ = θᵀBθ is 2 tr(A⁻¹B), so such a density rises evenly.
TEST(Diffusion, IsExactForQuadraticsAwayFromTheWalls) {
  std::mt19937 generator(3);
  for (int trial = 0; trial < 4; ++trial) {
    const double shear = uniform(generator, -0.6, 0.6);
    const Mesh mesh = random_mesh({"potential.type=quadratic", fmt::format("potential.matrix=[[2,{0}],[{0},1]]", shear)}, generator);
    const double area = Geometry(mesh, 2).area(0, 0);
    const double cross = uniform(generator, -1, 1);
    const double step = 1e-4;
    Plane start = mesh.make_plane();
    Plane exact = mesh.make_plane();
    for_each(mesh.cells(), [&](int i, int j) {
      const double x = mesh.centre(0, i);
      const double y = mesh.centre(1, j);
      start(i, j) = area * (1 + x * x + 2 * cross * x * y + 3 * y * y);
      exact(i, j) = start(i, j) + area * step * 2 * (1 - 2 * shear * cross + 2 * 3) / (2 - shear * shear);
    });
    const Index cells = mesh.block().count;
    EXPECT_LT(largest_gap({{6, 6}, {cells[0] - 12, cells[1] - 12}}, diffused(mesh, {"energy.temperature=1"}, start, step), exact), 1e-11);
  }
}

}  // namespace
}  // namespace mirrorflow
