// CTest runs these on three ranks too.
#include "finite_volume/velocity/convolution.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>

#include "finite_volume/velocity/cell_average.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

TEST(Convolution, MatchesTheDoubleSum) {
  for (const std::string boundary : {"closed", "periodic"}) {
    for (const std::string cells : {"19,14", "12,5", "13,21", "37", "12,5,6", "5,4,13"}) {
      const int dimension = 1 + static_cast<int>(std::ranges::count(cells, ','));
      const Point upper{2.2, 1, 0.5};
      const Case problem = case_of_dimension(
          dimension,
          {"mesh.cells=" + cells, "mesh.lower=-2.2",
           fmt::format("mesh.upper={}", fmt::join(upper.begin(), upper.begin() + dimension, ",")),
           "energy.interaction=r^2/2 - log(r)", "mesh.boundary=" + boundary});
      const Energy& kernel = problem.model().energy;
      const Mesh mesh(Chart(problem.mesh, *problem.posed), Communicator::world(), 2);
      const CellArray masses = random_masses(mesh, 7);
      Convolution convolution(mesh, kernel, 2);
      convolution.update(masses);
      convolution.find_velocity();

      const Block whole{{}, mesh.partition().cells()};
      Point widths = Point::filled(dimension);
      for (int d = 0; d < dimension; ++d) widths[d] = (upper[d] + 2.2) / whole.count[d];
      std::vector<double> averages;
      for_each(whole,
               [&](const Index& gap) { averages.push_back(cell_average(kernel, gap, widths)); });
      const std::vector<double> all = mesh.fetch(masses, whole);
      for_each(mesh.cells(), [&](const Index& cell) {
        double sum = 0;
        for_each(whole, [&](const Index& other) {
          Index gap = mesh.block().first + cell - other;
          for (int d = 0; d < dimension; ++d) {
            gap[d] = std::abs(gap[d]);
            if (boundary == "periodic") gap[d] = std::min(gap[d], whole.count[d] - gap[d]);
          }
          sum += all[whole.place(other)] * averages[whole.place(gap)];
        });
        EXPECT_NEAR(convolution.potential()[cell], sum, 1e-12) << boundary << ' ' << cells;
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
  EXPECT_NEAR(cell_average(radial("log(r)"), {}, {h}), std::log(h / 2) - 1, 1e-12);
  // The potential at the centre of a uniform cube.
  EXPECT_NEAR(cell_average(radial("1 / r"), {}, {h, h, h}),
              (3 * std::log(2 + std::sqrt(3.0)) - std::numbers::pi / 2) / h, 1e-10);
  EXPECT_TRUE(refuses([&] { cell_average(radial("1 / r"), {}, {h}); }, {Code::not_integrable}));
  EXPECT_TRUE(refuses(
      [&] {
        cell_average(radial("1 / r^2"), {0, 0}, {h, h});
      },
      {Code::not_integrable}));
}

}  // namespace
}  // namespace mirrorflow
