#include "mesh/integrate.hpp"
#include "method/richardson.hpp"
#include "study/distance.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

Richardson sequence_of(const std::array<double, 3>& spacings, const std::array<double, 3>& values) {
  return {{spacings.begin(), spacings.end()}, {values.begin(), values.end()}};
}

TEST(Richardson, FindsTheOrderAndTheLimitAtUnevenRatios) {
  std::mt19937 generator(5);
  std::uniform_real_distribution<double> uniform(1.2, 3);
  for (int trial = 0; trial < 200; ++trial) {
    const double order = 1 << trial % 3;
    const double ratio = uniform(generator);
    const std::array<double, 3> h{0.1, 0.1 / ratio, 0.1 / ratio / uniform(generator)};
    std::array<double, 3> f{};
    for (int k = 0; k < 3; ++k) f[k] = 7 - 3 * std::pow(h[k], order);
    EXPECT_NEAR(order_of_changes(h, {f[1] - f[0], f[2] - f[1]}).value(), order, 1e-7);
    EXPECT_NEAR(order_of_errors({h[0], h[1]}, {7 - f[0], 7 - f[1]}).value(), order, 1e-7);
    const Extrapolation limit = sequence_of(h, f).limit(order, true);
    EXPECT_TRUE(limit.asymptotic);
    EXPECT_NEAR(limit.value, 7, 1e-12);
    // In the asymptotic range a run states twice its true error.
    EXPECT_NEAR(sequence_of(h, f).error_of_finest(order, order) / (7 - f[2]), 2, 1e-5);

    // The next term of the error is as large as the first on the coarsest level.
    for (int k = 0; k < 3; ++k) f[k] += (trial % 2 == 0 ? 10 : -30) * std::pow(h[k], order + 1);
    const Extrapolation rough = sequence_of(h, f).limit(order, true);
    EXPECT_LE(std::abs(rough.value - 7), rough.uncertainty) << trial;
  }
}

TEST(Richardson, GivesNoOrderForValuesThatSwingOrStandStill) {
  const std::array<double, 3> h{4, 2, 1};
  EXPECT_FALSE(order_of_changes(h, {1, -0.25}));
  EXPECT_FALSE(order_of_changes(h, {0, 0}));
  EXPECT_FALSE(order_of_errors({2, 1}, {std::nan(""), 1}));
  EXPECT_FALSE(sequence_of(h, {1, 2, 1.75}).limit(2, true).asymptotic);
}

TEST(Restriction, IsConservativeAndExactForQuartics) {
  const auto mesh_of = [](const std::string& cells) {
    const Case problem = small_case_with({"mesh.cells=" + cells, "mesh.grading=3,1"});
    return Mesh(Chart(problem.mesh, *problem.posed), Communicator::world(), 2);
  };
  const auto quartic = [](const Points& at, std::span<double> values) {
    for (std::size_t k = 0; k < at.size(); ++k)
      values[k] = (1 + std::pow(at[k][0] / 4, 4) * std::pow(at[k][1] / 4 + 1, 3)) / 64;
  };
  const Mesh coarse = mesh_of("18,15");
  for (const char* cells : {"18,15", "36,30", "25,41"}) {
    const Mesh fine = mesh_of(cells);
    const CellArray smooth = restricted(fine, cell_masses(fine, quartic, 3), coarse);
    EXPECT_LT(distance(coarse, smooth, cell_masses(coarse, quartic, 3)).l1, 1e-13) << cells;
    EXPECT_NEAR(coarse.total(restricted(fine, random_masses(fine, 1), coarse)), 1, 1e-14) << cells;
  }
}

}  // namespace
}  // namespace mirrorflow
