#include <cmath>
#include <numeric>

#include "mesh/geometry.hpp"
#include "mesh/integrate.hpp"
#include "mesh/natural_order.hpp"
#include "support/meshes.hpp"

namespace mirrorflow {
namespace {

TEST(CellMasses, AreExactForPolynomialsOfTheRulesDegree) {
  std::mt19937 generator(1);
  for (int trial = 0; trial < 12; ++trial) {
    const int points = 1 + trial % 4;
    const Mesh mesh = random_mesh({"mesh.grading=4"}, 1 + trial % 3, generator);
    const int degree = 2 * points - 1;
    const Point shift{uniform(generator, 5, 6), uniform(generator, 5, 6), uniform(generator, 5, 6)};
    const CellArray masses = cell_masses(
        mesh,
        [&](const Points& at, std::span<double> values) {
          for (std::size_t k = 0; k < at.size(); ++k)
            values[k] = std::pow(
                (at[k][0] + shift[0]) * (at[k][1] + shift[1]) * (at[k][2] + shift[2]), degree);
        },
        points);
    const auto integral = [&](int d, int cell) {
      if (d >= mesh.dimension()) return std::pow(shift[d], degree);
      return (std::pow(mesh.edge(d, cell + 1) + shift[d], degree + 1) -
              std::pow(mesh.edge(d, cell) + shift[d], degree + 1)) /
             (degree + 1);
    };
    for_each(mesh.cells(), [&](const Index& cell) {
      ASSERT_NEAR(
          masses[cell] / (integral(0, cell[0]) * integral(1, cell[1]) * integral(2, cell[2])), 1,
          1e-12)
          << points;
    });
  }
}

TEST(CellMasses, AreExactOnTheCellsOfALinearMirrorMap) {
  std::mt19937 generator(2);
  for (const int dimension : {2, 3}) {
    const Mesh mesh = random_mesh({"potential.type=quadratic", "mesh.coordinates=mirror",
                                   dimension == 2 ? "potential.matrix=[[2,1],[1,3]]"
                                                  : "potential.matrix=[[2,1,0],[1,3,1],[0,1,2]]"},
                                  dimension, generator);
    const double determinant = dimension == 2 ? 5 : 8;
    const Matrix adjugate = dimension == 2 ? Matrix{{{3, -1, 0}, {-1, 2, 0}, {0, 0, 5}}}
                                           : Matrix{{{5, -2, 1}, {-2, 4, -2}, {1, -2, 5}}};
    const CellArray masses = cell_masses(
        mesh,
        [](const Points& at, std::span<double> values) {
          for (std::size_t k = 0; k < at.size(); ++k) values[k] = 9 + 2 * at[k][0] + at[k][1];
        },
        2);
    // The density is 9 + ω₁, and volumes in θ are those in ω over the determinant.
    const Geometry geometry(mesh, 2);
    for_each(mesh.cells(), [&](const Index& cell) {
      const double volume = geometry.capacity(cell) / determinant;
      ASSERT_NEAR(masses[cell], (9 + mesh.centre(0, cell[0])) * volume, 1e-13);
      ASSERT_NEAR(geometry.volume(cell), volume, 1e-15);
      const Matrix metric = geometry.inverse_hessian(cell);
      for (int e = 0; e < 9; ++e)
        ASSERT_NEAR(metric[e / 3][e % 3], adjugate[e / 3][e % 3] / determinant, 1e-13);
    });
  }
}

TEST(Geometry, CapacitiesTileTheBoxAndMirrorEachOther) {
  std::mt19937 generator(3);
  for (const MeshShape& shape : mesh_shapes) {
    SCOPED_TRACE(describe(shape));
    const Mesh mesh = random_mesh(shape, generator);
    const Geometry geometry(mesh, 2);
    CellArray capacities = mesh.make_array();
    for_each(mesh.cells(),
             [&](const Index& cell) { ASSERT_GT(capacities[cell] = geometry.capacity(cell), 0); });
    for (int d = 0; d < mesh.dimension(); ++d)
      EXPECT_LT(largest_gap(mesh.cells(), capacities, reflected(mesh, d, capacities)), 1e-13);

    if (mesh.chart().rectangular_in_omega()) {
      double volume = 1;
      for (int d = 0; d < mesh.dimension(); ++d) volume *= 2 * mesh.chart().omega_along(d, 4);
      EXPECT_NEAR(mesh.total(capacities) / volume, 1, 1e-13);
      continue;
    }
    // The shoelace formula, around the box's vertices in ω.
    const Index cells = mesh.block().count;
    const auto omega = [&](int across, int up) {
      return mesh.chart().image(Point{mesh.edge(0, across), mesh.edge(1, up)});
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
  CellArray values = mesh.make_array();
  const Index first = mesh.block().first;
  for_each(mesh.cells(), [&](const Index& cell) {
    const Index at = first + cell;
    const Index cells = mesh.partition().cells();
    values[cell] = (at[2] * cells[1] + at[1]) * cells[0] + at[0];
  });
  return values;
}

TEST(Halo, GhostsHoldTheCellsThatTheyStandFor) {
  std::mt19937 generator(4);
  for (int trial = 0; trial < 6; ++trial) {
    const bool periodic = trial % 2 == 1;
    const Mesh mesh = random_mesh({periodic ? "mesh.boundary=periodic" : "mesh.boundary=closed"},
                                  1 + trial % 3, generator);
    CellArray state = numbered(mesh);
    mesh.fill_ghosts(state);
    const Index cells = mesh.partition().cells();
    const auto home = [&](int d, int k) {
      k += mesh.block().first[d];
      return periodic ? (k + cells[d]) % cells[d] : std::clamp(k, 0, cells[d] - 1);
    };
    for_each(mesh.cells().grown(mesh.dimension(), 4, 4), [&](const Index& cell) {
      ASSERT_EQ(state[cell],
                (home(2, cell[2]) * cells[1] + home(1, cell[1])) * cells[0] + home(0, cell[0]));
    });
  }
}

TEST(NaturalOrder, IsRowByRowOnAnyRanks) {
  std::mt19937 generator(5);
  for (int dimension = 1; dimension <= 3; ++dimension) {
    const Mesh mesh = random_mesh({}, dimension, generator);
    const std::vector<double> share = to_natural_order(mesh, numbered(mesh));
    const Index cells = mesh.partition().cells();
    const int all = cells[0] * cells[1] * cells[2];
    const int slabs = cells[dimension - 1];
    const int first = mesh.ranks().rank() * slabs / mesh.ranks().size() * (all / slabs);
    for (std::size_t k = 0; k < share.size(); ++k) ASSERT_EQ(share[k], first + k);
    EXPECT_EQ(mesh.ranks().sum(static_cast<double>(share.size())), all);
    EXPECT_EQ(largest_gap(mesh.cells(), from_natural_order(mesh, share), numbered(mesh)), 0);
  }
}

}  // namespace
}  // namespace mirrorflow
