#include <cmath>
#include <numeric>

#include "mesh/geometry.hpp"
#include "mesh/integrate.hpp"
#include "mesh/natural_order.hpp"
#include "mesh/state_vector.hpp"
#include "support/meshes.hpp"

namespace mirrorflow {
namespace {

TEST(CellMasses, AreExactForPolynomialsOfTheRulesDegree) {
  std::mt19937 generator(1);
  for (int points = 1; points <= 4; ++points) {
    const Mesh mesh = random_mesh({"mesh.grading=4,2"}, generator);
    const int degree = 2 * points - 1;
    const Point shift{uniform(generator, 5, 6), uniform(generator, 5, 6)};
    const CellArray masses = cell_masses(
        mesh,
        [&](const Points& at, std::span<double> values) {
          for (std::size_t k = 0; k < at.size(); ++k)
            values[k] = std::pow((at[k][0] + shift[0]) * (at[k][1] + shift[1]), degree);
        },
        points);
    const auto integral = [&](int d, int cell) {
      return (std::pow(mesh.edge(d, cell + 1) + shift[d], degree + 1) -
              std::pow(mesh.edge(d, cell) + shift[d], degree + 1)) /
             (degree + 1);
    };
    for_each(mesh.cells(), [&](int i, int j) {
      ASSERT_NEAR(masses(i, j) / (integral(0, i) * integral(1, j)), 1, 1e-12) << points;
    });
  }
}

TEST(CellMasses, AreExactOnTheCellsOfALinearMirrorMap) {
  std::mt19937 generator(2);
  const Mesh mesh = random_mesh(
      {"potential.type=quadratic", "potential.matrix=[[2,1],[1,3]]", "mesh.coordinates=mirror"},
      generator);
  const CellArray masses = cell_masses(
      mesh,
      [](const Points& at, std::span<double> values) {
        for (std::size_t k = 0; k < at.size(); ++k) values[k] = 9 + 2 * at[k][0] + at[k][1];
      },
      2);
  // The density is 9 + ω₁, and areas in θ are those in ω over the determinant.
  const Geometry geometry(mesh, 2);
  for_each(mesh.cells(), [&](int i, int j) {
    ASSERT_NEAR(masses(i, j), (9 + mesh.centre(0, i)) * geometry.capacity(i, j) / 5, 1e-13);
    ASSERT_NEAR(geometry.area(i, j), geometry.capacity(i, j) / 5, 1e-15);
    const Matrix metric = geometry.inverse_hessian(i, j);
    for (int e = 0; e < 4; ++e) ASSERT_NEAR(metric[e], (Matrix{0.6, -0.2, -0.2, 0.4}[e]), 1e-13);
  });
}

TEST(Geometry, CapacitiesTileTheBoxAndMirrorEachOther) {
  std::mt19937 generator(3);
  for (const Strings& shape : mesh_shapes) {
    SCOPED_TRACE(testing::PrintToString(shape));
    const Mesh mesh = random_mesh(shape, generator);
    const Geometry geometry(mesh, 2);
    CellArray capacities = mesh.make_array();
    for_each(mesh.cells(),
             [&](int i, int j) { ASSERT_GT(capacities(i, j) = geometry.capacity(i, j), 0); });
    for (int d = 0; d < mesh_dimensions; ++d)
      EXPECT_LT(largest_gap(mesh.cells(), capacities, reflected(mesh, d, capacities)), 1e-13);

    // The shoelace formula, around the box's vertices in ω.
    const Index cells = mesh.block().count;
    const auto omega = [&](int i, int j) {
      return mesh.chart().omega(tensor_points({mesh.edge(0, i)}, {mesh.edge(1, j)}))[0];
    };
    double area = 0;
    const auto side = [&](const Point& a, const Point& b) {
      area += (a[0] * b[1] - a[1] * b[0]) / 2;
    };
    for (int i = 0; i < cells[0]; ++i) {
      side(omega(i, 0), omega(i + 1, 0));
      side(omega(i + 1, cells[1]), omega(i, cells[1]));
    }
    for (int j = 0; j < cells[1]; ++j) {
      side(omega(cells[0], j), omega(cells[0], j + 1));
      side(omega(0, j + 1), omega(0, j));
    }
    EXPECT_NEAR(mesh.total(capacities) / area, 1, 1e-13);
  }
}

CellArray numbered(const Mesh& mesh) {
  CellArray plane = mesh.make_array();
  const Index first = mesh.block().first;
  for_each(mesh.cells(), [&](int i, int j) {
    plane(i, j) = (first[1] + j) * mesh.partition().cells()[0] + first[0] + i;
  });
  return plane;
}

TEST(Halo, GhostsHoldTheCellsThatTheyStandFor) {
  std::mt19937 generator(4);
  for (const bool periodic : {false, true}) {
    const Mesh mesh = random_mesh(mesh_shapes[periodic ? 1 : 0], generator);
    StateVector state(mesh, numbered(mesh));
    mesh.fill_ghosts(state);
    const Index cells = mesh.partition().cells();
    const auto home = [&](int d, int k) {
      k += mesh.block().first[d];
      return periodic ? (k + cells[d]) % cells[d] : std::clamp(k, 0, cells[d] - 1);
    };
    for_each({{-4, -4}, {mesh.block().count[0] + 8, mesh.block().count[1] + 8}},
             [&](int i, int j) { ASSERT_EQ(state(i, j), home(1, j) * cells[0] + home(0, i)); });

    // PETSc sees the same storage, and the cells alone.
    state.vec();
    const double* storage = state.storage();
    EXPECT_EQ(mesh.ranks().sum(
                  std::accumulate(storage, storage + ArrayLayout{mesh.block().count}.size(), 0.0)),
              mesh.total(numbered(mesh)));
  }
}

TEST(NaturalOrder, IsRowByRowOnAnyRanks) {
  std::mt19937 generator(5);
  const Mesh mesh = random_mesh({}, generator);
  const std::vector<double> share = to_natural_order(mesh, numbered(mesh));
  const Index cells = mesh.partition().cells();
  const int first = mesh.ranks().rank() * cells[1] / mesh.ranks().size() * cells[0];
  for (std::size_t k = 0; k < share.size(); ++k) ASSERT_EQ(share[k], first + k);
  EXPECT_EQ(mesh.ranks().sum(static_cast<double>(share.size())), cells[0] * cells[1]);
  EXPECT_EQ(largest_gap(mesh.cells(), from_natural_order(mesh, share), numbered(mesh)), 0);
}

}  // namespace
}  // namespace mirrorflow
