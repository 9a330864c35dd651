// CTest runs these on three ranks too.
#include "mesh_field/convolution.hpp"

#include <numbers>

#include "mesh_field/cell_average.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

TEST(Convolution, MatchesTheDoubleSum) {
  for (const std::string boundary : {"closed", "periodic"}) {
    for (const std::string cells : {"19,14", "12,5", "13,21"}) {
      const Case problem = example_case(
          "disc", {"mesh.cells=" + cells, "mesh.upper=2.2,1", "mesh.boundary=" + boundary});
      const Energy& kernel = problem.model.energy;
      const Mesh mesh(Chart(problem.mesh, problem.model.potential), Communicator::world(), 2);
      const CellArray masses = random_masses(mesh, 7);
      Convolution convolution(mesh, kernel, 2);
      convolution.update(masses);

      const Block whole{{0, 0}, mesh.partition().cells()};
      const Point widths{4.4 / whole.count[0], 3.2 / whole.count[1]};
      const auto apart = [&](int d, int a, int b) {
        const int gap = std::abs(mesh.block().first[d] + a - b);
        return boundary == "periodic" ? std::min(gap, whole.count[d] - gap) : gap;
      };
      std::vector<double> averages;
      for_each(whole, [&](int i, int j) {
        averages.push_back(cell_average(kernel, {i, j}, widths));
      });
      const std::vector<double> all = mesh.fetch(masses, whole);
      for_each(mesh.cells(), [&](int i, int j) {
        double sum = 0;
        for_each(whole, [&](int k, int l) {
          sum += all[l * whole.count[0] + k] *
                 averages[apart(1, j, l) * whole.count[0] + apart(0, i, k)];
        });
        EXPECT_NEAR(convolution.potential()(i, j), sum, 1e-12) << boundary << ' ' << cells;
      });
    }
  }
}

Energy radial(const char* kernel) {
  return {.confinement = {}, .interaction = Formula(kernel, {"r"})};
}

TEST(Convolution, AveragesSingularKernelsOverTheCell) {
  const double h = 0.3;
  EXPECT_NEAR(cell_average(radial("log(r)"), {0, 0}, {h, h}),
              std::log(h) - std::numbers::ln2 / 2 - 1.5 + std::numbers::pi / 4, 1e-12);
  EXPECT_NEAR(cell_average(radial("1 / r"), {0, 0}, {h, h}), 4 * std::asinh(1.0) / h, 1e-10);
  EXPECT_NEAR(cell_average(radial("r^2"), {3, -1}, {h, 2 * h}), (13 + 5.0 / 12) * h * h, 1e-14);
  EXPECT_TRUE(refuses(
      [&] {
        cell_average(radial("1 / r^2"), {0, 0}, {h, h});
      },
      {"not integrable"}));
}

}  // namespace
}  // namespace mirrorflow
