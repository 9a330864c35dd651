#include "transport/diffusion.hpp"

#include <cmath>

#include "support/meshes.hpp"
#include "support/solving.hpp"
#include "transport/selling.hpp"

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
    for_each(mesh.cells(), [&](int i, int j) {
      const Point theta =
          mesh.chart().theta(tensor_points({mesh.centre(0, i)}, {mesh.centre(1, j)}))[0];
      external_(i, j) = decay * (theta[0] * theta[0] + theta[1] * theta[1]) / 2;
      feature_(i, j) = theta[0] * theta[0];
    });
    mesh.fill_ghosts(external_);
  }
  void set_time(double /*time*/) override {}
  double temperature() const override { return mirrorflow::temperature; }
  const CellArray& external() const override { return external_; }
  double couple(const CellArray& masses, CellArray& potential) override {
    double moment = 0;
    for_each(mesh_.cells(), [&](int i, int j) { moment += masses(i, j) * feature_(i, j); });
    for_each(mesh_.cells(),
             [&](int i, int j) { potential(i, j) = coupling_ * moment * feature_(i, j); });
    return coupling_ * moment * moment / 2;
  }
  bool coupled() const override { return coupling_ != 0; }
  bool scheduled() const override { return false; }
  bool falls() const override { return true; }

  double free_energy(const CellArray& masses) {
    const Geometry geometry(mesh_, 2);
    CellArray unused = mesh_.make_array();
    double sum = couple(masses, unused);
    for_each(mesh_.cells(), [&](int i, int j) {
      const double mass = masses(i, j);
      if (mass > 0)
        sum += mass * (external_(i, j) + temperature() * std::log(mass / geometry.area(i, j)));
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
  StateVector start(mesh, mesh.copy_of(masses));
  StateVector result(mesh);
  Diffusion::Outcome outcome = diffusion.advance(start, {0, size}, result);
  diffusion.safeguard(start, {0, size}, 1e-4, result, outcome);
  EXPECT_EQ(outcome.failure, "");
  return mesh.copy_of(result);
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
      for_each(mesh.cells(), [&](int i, int j) { ASSERT_GE(result(i, j), 0); });
      for (int d = 0; d < mesh_dimensions; ++d) {
        const CellArray image = diffused(mesh, well, reflected(mesh, d, masses), step);
        EXPECT_LT(largest_gap(mesh.cells(), image, reflected(mesh, d, result)), 1e-9);
      }
    }
  }
}

TEST(Diffusion, LeavesTheGibbsStateAsItIs) {
  std::mt19937 generator(2);
  for (const Strings& shape : mesh_shapes) {
    const Mesh mesh = random_mesh(shape, generator);
    const Geometry geometry(mesh, 2);
    Well well(mesh, 0.3, 0);
    CellArray gibbs = mesh.make_array();
    for_each(mesh.cells(), [&](int i, int j) {
      gibbs(i, j) = geometry.area(i, j) * std::exp(-well.external()(i, j) / temperature);
    });
    EXPECT_LT(largest_gap(mesh.cells(), diffused(mesh, well, gibbs, 1), gibbs), 1e-12);
  }
}

/// div(A⁻¹∇ρ) for ρ = θᵀBθ is 2 tr(A⁻¹B), so such a density rises evenly.
TEST(Diffusion, IsExactForQuadraticsAwayFromTheWalls) {
  std::mt19937 generator(3);
  for (const double shear : {-1.2, -0.4, 0.6, 1.2}) {
    const Mesh mesh = random_mesh(
        {"potential.type=quadratic", fmt::format("potential.matrix=[[2,{0}],[{0},1]]", shear)},
        generator);
    const double area = Geometry(mesh, 2).area(0, 0);
    const double cross = uniform(generator, -1, 1);
    const double step = 1e-5;
    CellArray start = mesh.make_array();
    CellArray exact = mesh.make_array();
    for_each(mesh.cells(), [&](int i, int j) {
      const double x = mesh.centre(0, i);
      const double y = mesh.centre(1, j);
      start(i, j) = area * (1 + x * x + 2 * cross * x * y + 3 * y * y);
      exact(i, j) = start(i, j) + area * temperature * step * 2 * (1 - 2 * shear * cross + 2 * 3) /
                                      (2 - shear * shear);
    });
    const Index cells = mesh.block().count;
    Well flat(mesh, 0, 0);
    EXPECT_LT(largest_gap({{8, 8}, {cells[0] - 16, cells[1] - 16}},
                          diffused(mesh, flat, start, step), exact),
              1e-10)
        << shear;
  }
}

TEST(Selling, SharesATensorOutWithoutNegativeWeights) {
  std::mt19937 generator(4);
  for (int trial = 0; trial < 500; ++trial) {
    const double angle = uniform(generator, 0, 3.2);
    const double strong = uniform(generator, 1, 50);
    const double c = std::cos(angle);
    const double s = std::sin(angle);
    std::array tensor{strong * c * c + s * s, (strong - 1) * c * s, strong * s * s + c * c};
    for (const auto& [step, weight] : selling_decomposition(tensor, 4)) {
      EXPECT_GE(weight, 0);
      EXPECT_TRUE(step[1] > 0 || (step[1] == 0 && step[0] > 0));
      tensor[0] -= weight * step[0] * step[0];
      tensor[1] -= weight * step[0] * step[1];
      tensor[2] -= weight * step[1] * step[1];
    }
    for (const double rest : tensor) EXPECT_NEAR(rest, 0, 1e-11);
  }
}

}  // namespace
}  // namespace mirrorflow
