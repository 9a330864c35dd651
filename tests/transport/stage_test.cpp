#include "transport/stage.hpp"

#include <cmath>

#include "mesh/integrate.hpp"
#include "support/meshes.hpp"
#include "support/solving.hpp"

namespace mirrorflow {
namespace {

using Velocity = std::function<Point(const Point&)>;

struct Scheme {
  Kernel kernel;
  Limiter limiter = Limiter::mc;
};

const std::vector<Scheme> limited_schemes{{Kernel::first_order},
                                          {Kernel::second_order, Limiter::minmod},
                                          {Kernel::second_order, Limiter::van_leer},
                                          {Kernel::second_order},
                                          {Kernel::second_order, Limiter::koren},
                                          {Kernel::hancock, Limiter::minmod},
                                          {Kernel::hancock, Limiter::van_leer},
                                          {Kernel::hancock},
                                          {Kernel::fourth_order}};

/// One stage in a velocity that is given in the mesh's coordinates. Returns the rate.
double take_stage(const Mesh& mesh, const Scheme& scheme, const Velocity& velocity,
                  const CellArray& start, double step, CellArray& result) {
  const Geometry geometry(mesh, scheme.kernel == Kernel::fourth_order ? 4 : 2);
  std::array planes{mesh.make_array(), mesh.make_array()};
  for_each({{-1, -1}, {geometry.cells[0] + 3, geometry.cells[1] + 3}}, [&](int i, int j) {
    const auto edge = [&](int d, int k) {
      return mesh.chart().axis(d).edge(mesh.chart().axis(d).home_vertex(k));
    };
    const Point v = velocity({edge(0, i), edge(1, j)});
    for (int d = 0; d < mesh_dimensions; ++d) planes[d](i, j) = v[d];
  });
  CellArray masses = mesh.copy_of(start);
  mesh.fill_ghosts(masses);
  result = mesh.make_array();
  Transport transport(geometry, scheme.kernel, scheme.limiter);
  double rate = 0;
  for (const Block& tile : make_tiles(geometry.cells)) {
    const auto in_tile = [&](int d) { return planes[d].rows().from(tile.first[1], tile.first[0]); };
    rate = std::max(rate, transport.advance(tile, {in_tile(0), in_tile(1)},
                                            {step, masses.rows(), {0, {}, result.rows()}, {}}));
  }
  return rate;
}

/// It has the period of the box, and sources and sinks.
Velocity random_velocity(std::mt19937& generator) {
  std::array<double, 6> c{};
  for (double& value : c) value = uniform(generator, -2, 2);
  return [c](const Point& x) {
    const double a = std::numbers::pi * x[0] / 4;
    const double b = std::numbers::pi * x[1] / 4;
    return Point{c[0] + c[1] * std::sin(2 * a + b + c[2]),
                 c[3] + c[4] * std::cos(a - 3 * b + c[5])};
  };
}

template <class Test>
void for_each_scheme_and_shape(unsigned seed, Test test) {
  std::mt19937 generator(seed);
  for (const Scheme& scheme : limited_schemes) {
    for (const Strings& shape : mesh_shapes) {
      SCOPED_TRACE(fmt::format("kernel {}, limiter {}, {}", static_cast<int>(scheme.kernel),
                               static_cast<int>(scheme.limiter), testing::PrintToString(shape)));
      const Mesh mesh = random_mesh(shape, generator);
      const CellArray masses = random_masses(mesh, generator());
      const Velocity velocity = random_velocity(generator);
      CellArray result;
      const double step = (1 - 1e-9) / take_stage(mesh, scheme, velocity, masses, 0, result);
      take_stage(mesh, scheme, velocity, masses, step, result);
      test(mesh, scheme, velocity, masses, step, result);
    }
  }
}

TEST(TransportStage, ConservesRoughMassesAndKeepsThemNonNegativeAtTheBound) {
  for_each_scheme_and_shape(1, [](const Mesh& mesh, auto&, auto&, const CellArray& masses, double,
                                  const CellArray& result) {
    EXPECT_NEAR(mesh.total(result), 1, 1e-14);
    for_each(mesh.cells(), [&](int i, int j) { ASSERT_GE(result(i, j), 0); });
    EXPECT_GT(largest_gap(mesh.cells(), masses, result), 1e-5);
  });
}

TEST(TransportStage, CommutesWithReflection) {
  for_each_scheme_and_shape(2, [](const Mesh& mesh, const Scheme& scheme, const Velocity& velocity,
                                  const CellArray& masses, double step, const CellArray& result) {
    for (int d = 0; d < mesh_dimensions; ++d) {
      const auto mirrored = [&](Point x) {
        x[d] = -x[d];
        Point v = velocity(x);
        v[d] = -v[d];
        return v;
      };
      CellArray image;
      take_stage(mesh, scheme, mirrored, reflected(mesh, d, masses), step, image);
      EXPECT_LT(largest_gap(mesh.cells(), image, reflected(mesh, d, result)), 1e-15);
    }
  });
}

/// In a constant velocity, an Euler step gives ρ − Δt v·∇ρ, and Hancock's step ρ(θ − Δt v).
TEST(TransportStage, IsExactForPolynomialsAwayFromTheWalls) {
  std::mt19937 generator(3);
  const std::vector<std::pair<Scheme, int>> degrees{{{Kernel::first_order}, 1},
                                                    {{Kernel::second_order, Limiter::minmod}, 1},
                                                    {{Kernel::second_order}, 2},
                                                    {{Kernel::second_order, Limiter::koren}, 3},
                                                    {{Kernel::second_order, Limiter::none}, 2},
                                                    {{Kernel::hancock}, 2},
                                                    {{Kernel::fourth_order}, 5}};
  for (int trial = 0; trial < 28; ++trial) {
    const Scheme scheme = degrees[trial % degrees.size()].first;
    const int degree = degrees[trial % degrees.size()].second;
    const Mesh mesh = random_mesh(mesh_shapes[0], generator);
    const Point v{uniform(generator, -1, 1), uniform(generator, -1, 1)};
    const Point slope{uniform(generator, 0.03, 0.1), uniform(generator, -0.1, -0.03)};
    const double step = 0.02;
    const double shift = step * (v[0] * slope[0] + v[1] * slope[1]);
    const auto masses_of = [&](auto profile) {
      return cell_masses(
          mesh,
          [&](const Points& at, std::span<double> values) {
            for (std::size_t k = 0; k < at.size(); ++k)
              values[k] = profile(1 + slope[0] * at[k][0] + slope[1] * at[k][1]);
          },
          3);
    };
    CellArray result;
    take_stage(
        mesh, scheme, [&](const Point&) { return v; },
        masses_of([&](double z) { return std::pow(z, degree); }), step, result);
    const CellArray exact = masses_of([&](double z) {
      return scheme.kernel == Kernel::hancock
                 ? std::pow(z - shift, degree)
                 : std::pow(z, degree) - shift * degree * std::pow(z, degree - 1);
    });
    const Index cells = mesh.block().count;
    EXPECT_LT(largest_gap({{5, 5}, {cells[0] - 10, cells[1] - 10}}, result, exact), 1e-14) << trial;
  }
}

}  // namespace
}  // namespace mirrorflow
