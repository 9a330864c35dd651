#include "finite_volume/fluxes/fitted_fluxes.hpp"

#include <cmath>

#include "mesh/point_masses.hpp"
#include "support/meshes.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

/// The fluxes on a mesh under a rough Φ, whose values are drawn between 0 and 1.
struct RoughFluxes {
  RoughFluxes(const Mesh& mesh, double temperature, std::mt19937& generator)
      : geometry(mesh, 4),
        weights(point_weights(mesh, geometry)),
        conductances(mesh, geometry, 4),
        potential(mesh.make_array()),
        fluxes(mesh, conductances, weights, nullptr, false) {
    for_each(mesh.cells(), [&](const Index& cell) { potential[cell] = uniform(generator, 0, 1); });
    mesh.fill_ghosts(potential);
    fluxes.set_potential(potential, temperature);
  }

  Geometry geometry;
  CellArray weights;
  Conductances conductances;
  CellArray potential;
  FittedFluxes fluxes;
};

TEST(FittedFluxes, KeepTheMassAndLeaveTheGibbsStateAsItIs) {
  std::mt19937 generator(1);
  for (std::size_t shape = 0; shape < mesh_shapes.size(); ++shape) {
    for (const double temperature : {3.0, 0.3, 0.01}) {
      SCOPED_TRACE(fmt::format("shape {}, temperature {}", shape, temperature));
      const Mesh mesh = random_mesh(mesh_shapes[shape], generator);
      const RoughFluxes rough(mesh, temperature, generator);
      CellArray density = random_masses(mesh, generator());
      CellArray rate = mesh.make_array();
      rough.fluxes.rate(density, rate);
      double gain = 0;
      for_each(mesh.cells(), [&](const Index& cell) { gain += rough.weights[cell] * rate[cell]; });
      EXPECT_LT(std::abs(gain), 1e-13 * rough.fluxes.size_of(rate));

      CellArray outflow = mesh.make_array();
      rough.fluxes.find_outflow_rates(outflow);
      double turnover = 0;
      for_each(mesh.cells(), [&](const Index& cell) {
        density[cell] =
            std::exp(-rough.potential[cell] / temperature) / rough.fluxes.wall_factors()[cell];
        turnover += density[cell] * outflow[cell];
      });
      rough.fluxes.rate(density, rate);
      EXPECT_LT(rough.fluxes.size_of(rate), 1e-12 * turnover);
    }
  }
}

TEST(PointMasses, NegativeOnesAreFilledAndNoConversionLosesMassOrSign) {
  std::mt19937 generator(2);
  for (const MeshShape& shape : mesh_shapes) {
    const Mesh mesh = random_mesh(shape, generator);
    CellArray masses = mesh.make_array();
    for_each(mesh.cells(), [&](const Index& cell) { masses[cell] = uniform(generator, -0.3, 1); });
    const double total = mesh.total(masses);
    const auto expect_sound = [&] {
      EXPECT_NEAR(mesh.total(masses), total, 1e-13 * total);
      for_each(mesh.cells(), [&](const Index& cell) { ASSERT_GE(masses[cell], 0); });
    };
    std::array spare{mesh.make_array(), mesh.make_array()};
    fill_negative_masses(mesh, masses, 1e-8, spare);
    expect_sound();
    masses = to_point_masses(mesh, masses);
    expect_sound();
    CellArray scratch = mesh.make_array();
    to_cell_masses(mesh, masses, scratch);
    expect_sound();
  }
}

}  // namespace
}  // namespace mirrorflow
