#include "finite_volume/fluxes/diffusion.hpp"

#include <cmath>
#include <numbers>

#include "finite_volume/fluxes/selling.hpp"
#include "support/meshes.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

constexpr double temperature = 0.7;

/// ∫ decay ‖θ‖²/2 dρ + coupling (∫ θ₁² dρ)²/2, and the entropy's part.
class Well final : public CellEnergy {
 public:
  Well(const Mesh& mesh, double decay, double coupling)
      : mesh_(mesh),
        coupling_(coupling),
        external_(mesh.make_array()),
        feature_(mesh.make_array()) {
    for_each(mesh.cells(), [&](const Index& cell) {
      const Point theta = mesh.chart().theta(mesh.centre(cell));
      external_[cell] =
          decay * (theta[0] * theta[0] + theta[1] * theta[1] + theta[2] * theta[2]) / 2;
      feature_[cell] = theta[0] * theta[0];
    });
    mesh.fill_ghosts(external_);
  }
  void set_time(double /*time*/) override {}
  double temperature() const override { return mirrorflow::temperature; }
  const CellArray& external() const override { return external_; }
  double couple(const CellArray& masses, CellArray& potential) override {
    double moment = 0;
    for_each(mesh_.cells(), [&](const Index& cell) { moment += masses[cell] * feature_[cell]; });
    for_each(mesh_.cells(),
             [&](const Index& cell) { potential[cell] = coupling_ * moment * feature_[cell]; });
    return coupling_ * moment * moment / 2;
  }
  bool coupled() const override { return coupling_ != 0; }
  bool scheduled() const override { return false; }
  bool falls() const override { return true; }

  double free_energy(const CellArray& masses) {
    const Geometry geometry(mesh_, 2);
    CellArray unused = mesh_.make_array();
    double sum = couple(masses, unused);
    for_each(mesh_.cells(), [&](const Index& cell) {
      const double mass = masses[cell];
      if (mass > 0)
        sum += mass * (external_[cell] + temperature() * std::log(mass / geometry.volume(cell)));
    });
    return sum;
  }

 private:
  const Mesh& mesh_;
  double coupling_;
  CellArray external_;
  CellArray feature_;
};

CellArray diffused(const Mesh& mesh, Well& energy, const CellArray& masses, double size) {
  const Geometry geometry(mesh, 2);
  Diffusion diffusion(mesh, geometry, energy);
  CellArray result = mesh.make_array();
  Diffusion::Outcome outcome = diffusion.advance(masses, {0, size, size}, true, result);
  diffusion.safeguard(masses, {0, size, size}, true, 1e-4, result, outcome);
  EXPECT_FALSE(outcome.failure);
  return result;
}

TEST(Diffusion, KeepsMassSignAndSymmetryAndLowersTheFreeEnergyInAnyStep) {
  std::mt19937 generator(1);
  for (std::size_t shape = 0; shape < mesh_shapes.size(); ++shape) {
    for (const double step : {1e-3, 0.1, 100.0, 1e6}) {
      SCOPED_TRACE(fmt::format("shape {}, step {}", shape, step));
      const Mesh mesh = random_mesh(mesh_shapes[shape], generator);
      Well well(mesh, 0.3, shape % 2 == 0 ? 0.02 : 0);
      const CellArray masses = random_masses(mesh, generator());
      const CellArray result = diffused(mesh, well, masses, step);
      EXPECT_NEAR(mesh.total(result), 1, 1e-14);
      EXPECT_LT(well.free_energy(result), well.free_energy(masses));
      for_each(mesh.cells(), [&](const Index& cell) { ASSERT_GE(result[cell], 0); });
      for (int d = 0; d < mesh.dimension(); ++d) {
        const CellArray image = diffused(mesh, well, reflected(mesh, d, masses), step);
        EXPECT_LT(largest_gap(mesh.cells(), image, reflected(mesh, d, result)), 1e-9);
      }
    }
  }
}

TEST(Diffusion, LeavesTheGibbsStateAsItIs) {
  std::mt19937 generator(2);
  for (const MeshShape& shape : mesh_shapes) {
    const Mesh mesh = random_mesh(shape, generator);
    const Geometry geometry(mesh, 2);
    Well well(mesh, 0.3, 0);
    CellArray gibbs = mesh.make_array();
    for_each(mesh.cells(), [&](const Index& cell) {
      gibbs[cell] = geometry.volume(cell) * std::exp(-well.external()[cell] / temperature);
    });
    EXPECT_LT(largest_gap(mesh.cells(), diffused(mesh, well, gibbs, 1), gibbs), 1e-12);
  }
}

/// div(A⁻¹∇ρ) for ρ = θᵀBθ is 2 tr(A⁻¹B), so such a density rises evenly.
TEST(Diffusion, IsExactForQuadraticsAwayFromTheWalls) {
  std::mt19937 generator(3);
  for (const double shear : {-1.2, -0.4, 0.6, 1.2}) {
    const Mesh mesh = random_mesh(
        {"potential.type=quadratic", fmt::format("potential.matrix=[[2,{0}],[{0},1]]", shear)}, 2,
        generator);
    const double area = Geometry(mesh, 2).volume({});
    const double cross = uniform(generator, -1, 1);
    const double step = 1e-5;
    CellArray start = mesh.make_array();
    CellArray exact = mesh.make_array();
    for_each(mesh.cells(), [&](const Index& cell) {
      const double x = mesh.centre(0, cell[0]);
      const double y = mesh.centre(1, cell[1]);
      start[cell] = area * (1 + x * x + 2 * cross * x * y + 3 * y * y);
      exact[cell] = start[cell] + area * temperature * step * 2 * (1 - 2 * shear * cross + 2 * 3) /
                                      (2 - shear * shear);
    });

    Well flat(mesh, 0, 0);
    EXPECT_LT(largest_gap(mesh.cells().grown(2, -8, -8), diffused(mesh, flat, start, step), exact),
              1e-10)
        << shear;
  }
}

/// On a mirror mesh under ψ = θᵀAθ/2, the density 1 + ωᵀBω rises at the rate 2τ tr(AB).
TEST(Diffusion, IsExactForQuadraticsOnCellsThatAreSkewInThreeDimensions) {
  std::mt19937 generator(5);
  for (const double shear : {-0.9, 0.2, 1.1}) {
    const Mesh mesh = random_mesh(
        {"potential.type=quadratic", "mesh.coordinates=mirror",
         fmt::format("potential.matrix=[[2,{0},0.3],[{0},1,-0.2],[0.3,-0.2,1.5]]", shear)},
        3, generator);
    const double volume = Geometry(mesh, 2).volume({});
    const double step = 1e-6;
    CellArray start = mesh.make_array();
    CellArray exact = mesh.make_array();
    for_each(mesh.cells(), [&](const Index& cell) {
      const Point x = mesh.centre(cell);
      start[cell] = volume * (1 + x[0] * x[0] + 3 * x[1] * x[1] + 2 * x[2] * x[2] + x[0] * x[1] -
                              x[0] * x[2] + 2 * x[1] * x[2]);
      exact[cell] =
          start[cell] + volume * temperature * step * 2 * (2 + 3 + 2 * 1.5 + shear - 0.3 - 2 * 0.2);
    });
    Well flat(mesh, 0, 0);
    EXPECT_LT(largest_gap(mesh.cells().grown(3, -5, -5), diffused(mesh, flat, start, step), exact),
              1e-11)
        << shear;
  }
}

/// At order 4 the stability function is the only such approximation to exp z with its denominator.
TEST(ImplicitStep, DampsAWaveByTheStabilityFunctionsOfItsMethods) {
  std::mt19937 generator(6);
  const Mesh mesh = random_mesh({"mesh.boundary=periodic"}, 1, generator);
  const double width = mesh.edge(0, 1) - mesh.edge(0, 0);
  const double angle = 6 * std::numbers::pi / mesh.partition().cells()[0];
  const auto wave = [&](double height) {
    return mesh.tabulate([&](const Index& cell) { return 2 + height * std::cos(angle * cell[0]); });
  };
  Well flat(mesh, 0, 0);
  const Geometry geometry(mesh, 4);
  const CellArray volumes = geometry.volumes();
  const Conductances conductances(mesh, geometry, 4);
  FittedFluxes fluxes(mesh, conductances, volumes, nullptr, false);
  fluxes.set_terms(FluxTerms::second_order);
  ImplicitStep steps(fluxes, flat);
  CellArray result = mesh.make_array();
  for (const double size : {0.01, 1.0, 300.0}) {
    const double z = -size * temperature * std::pow(2 * std::sin(angle / 2) / width, 2);
    const double above = 1 - z / 4 - z * z / 8 + std::pow(z, 3) / 96 + 7 * std::pow(z, 4) / 768;
    EXPECT_FALSE(steps.take(wave(1), {0, size, size}, true, result).failure);
    EXPECT_LT(largest_gap(mesh.cells(), result, wave(above / std::pow(1 - z / 4, 5))), 1e-9);
    EXPECT_FALSE(steps.backward_euler(wave(1), {0, size, size}, true, result).failure);
    EXPECT_LT(largest_gap(mesh.cells(), result, wave(1 / (1 - z))), 1e-9);
  }
}

TEST(Selling, SharesATensorOutWithoutNegativeWeights) {
  std::mt19937 generator(4);
  for (int trial = 0; trial < 1000; ++trial) {
    const int dimension = 2 + trial % 2;
    const double angle = uniform(generator, 0, 3.2);
    const double height = dimension == 3 ? uniform(generator, -1.6, 1.6) : 0;
    const Point axis{std::cos(angle) * std::cos(height), std::sin(angle) * std::cos(height),
                     std::sin(height)};
    const double strong = uniform(generator, 1, dimension == 2 ? 50 : 8);
    Matrix tensor{};
    for (int k = 0; k < dimension * dimension; ++k) {
      const auto [a, b] = std::div(k, dimension);
      tensor[a][b] = (a == b ? 1 : 0) + (strong - 1) * axis[a] * axis[b];
    }
    for (const auto& [step, weight] :
         selling_decomposition(tensor, dimension, dimension == 2 ? 4 : 2)) {
      EXPECT_GE(weight, 0);
      EXPECT_GT((Index{step[2], step[1], step[0]}), Index{});
      for (int k = 0; k < 9; ++k) tensor[k / 3][k % 3] -= weight * step[k / 3] * step[k % 3];
    }
    for (int k = 0; k < 9; ++k) EXPECT_NEAR(tensor[k / 3][k % 3], 0, 1e-11);
  }
}

}  // namespace
}  // namespace mirrorflow
