#include "finite_volume/fluxes/stage.hpp"

#include <cmath>
#include <cstdlib>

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
  std::array arrays{mesh.make_array(), mesh.make_array(), mesh.make_array()};
  for_each(mesh.cells().grown(mesh.dimension(), 1, 2), [&](const Index& vertex) {
    Point x = mesh.chart().lower();
    for (int d = 0; d < mesh.dimension(); ++d)
      x[d] = mesh.chart().axis(d).edge(mesh.chart().axis(d).home_vertex(vertex[d]));
    const Point v = velocity(x);
    for (int d = 0; d < mesh.dimension(); ++d) arrays[d][vertex] = v[d];
  });
  CellArray masses = mesh.copy_of(start);
  mesh.fill_ghosts(masses);
  result = mesh.make_array();
  Transport transport(geometry, scheme.kernel, scheme.limiter);
  double rate = 0;
  for (const Block& tile : make_tiles(mesh.dimension(), geometry.cells, mesh.device())) {
    const auto in_tile = [&](int d) { return arrays[d].view().from(tile.first); };
    rate = std::max(rate, transport
                              .advance(tile, {in_tile(0), in_tile(1), in_tile(2)},
                                       {step, masses.view(), {0, {}, result.view()}, {}})
                              .rate);
  }
  return rate;
}

/// It has the period of the box, and sources and sinks.
Velocity random_velocity(std::mt19937& generator) {
  std::array<double, 9> c{};
  for (double& value : c) value = uniform(generator, -2, 2);
  return [c](const Point& x) {
    const double a = std::numbers::pi * x[0] / 4;
    const double b = std::numbers::pi * x[1] / 4;
    const double z = std::numbers::pi * x[2] / 4;
    const std::array v{c[0] + c[1] * std::sin(2 * a + b - z + c[2]),
                       c[3] + c[4] * std::cos(a - 3 * b + z + c[5]),
                       c[6] + c[7] * std::cos(a + b + 2 * z + c[8])};
    return Point(std::span(v).first(x.size()));
  };
}

template <class Test>
void for_each_scheme_and_shape(unsigned seed, Device device, Test test) {
  std::mt19937 generator(seed);
  for (const Scheme& scheme : limited_schemes) {
    for (const MeshShape& shape : mesh_shapes) {
      SCOPED_TRACE(fmt::format("kernel {}, limiter {}, {}", static_cast<int>(scheme.kernel),
                               static_cast<int>(scheme.limiter), describe(shape)));
      const Mesh mesh = random_mesh(shape, generator, device);
      const CellArray masses = random_masses(mesh, generator());
      const Velocity velocity = random_velocity(generator);
      CellArray result;
      const double step = (1 - 1e-9) / take_stage(mesh, scheme, velocity, masses, 0, result);
      take_stage(mesh, scheme, velocity, masses, step, result);
      test(mesh, scheme, velocity, masses, step, result);
    }
  }
}

class TransportStage : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda" && std::getenv("MIRRORFLOW_TEST_CARD") == nullptr) GTEST_SKIP();
    device = open_device(GetParam(), Communicator::self());
  }
  Device device{};
};

INSTANTIATE_TEST_SUITE_P(On, TransportStage, testing::Values("cpu", "cuda"),
                         [](const auto& given) { return given.param; });

TEST_P(TransportStage, ConservesRoughMassesAndKeepsThemNonNegativeAtTheBound) {
  for_each_scheme_and_shape(
      1, device,
      [](const Mesh& mesh, auto&, auto&, const CellArray& masses, double, const CellArray& result) {
        EXPECT_NEAR(mesh.total(result), 1, 1e-14);
        for_each(mesh.cells(), [&](const Index& cell) { ASSERT_GE(result[cell], 0); });
        EXPECT_GT(largest_gap(mesh.cells(), masses, result), 1e-5);
      });
}

TEST_P(TransportStage, CommutesWithReflection) {
  for_each_scheme_and_shape(
      2, device,
      [](const Mesh& mesh, const Scheme& scheme, const Velocity& velocity, const CellArray& masses,
         double step, const CellArray& result) {
        for (int d = 0; d < mesh.dimension(); ++d) {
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
TEST_P(TransportStage, IsExactForPolynomialsAwayFromTheWalls) {
  std::mt19937 generator(3);
  const std::vector<std::pair<Scheme, int>> degrees{{{Kernel::first_order}, 1},
                                                    {{Kernel::second_order, Limiter::minmod}, 1},
                                                    {{Kernel::second_order}, 2},
                                                    {{Kernel::second_order, Limiter::koren}, 3},
                                                    {{Kernel::second_order, Limiter::none}, 2},
                                                    {{Kernel::hancock}, 2},
                                                    {{Kernel::fourth_order}, 5}};
  for (int trial = 0; trial < 84; ++trial) {
    const Scheme scheme = degrees[trial % degrees.size()].first;
    const int degree = degrees[trial % degrees.size()].second;
    const int dimension = 1 + trial % 3;
    const Mesh mesh = random_mesh(MeshShape{dimension, {}}, generator, device);
    Point v = Point::filled(dimension);
    Point slope = v;
    for (int d = 0; d < dimension; ++d) {
      v[d] = uniform(generator, -1, 1);
      slope[d] = (d == 1 ? -2.0 : 2.0) / std::max(dimension, 2) * uniform(generator, 0.03, 0.1);
    }
    const auto dot = [&](const Point& x) {
      return slope[0] * x[0] + slope[1] * x[1] + slope[2] * x[2];
    };
    const double step = 0.02;
    const double shift = step * dot(v);
    const auto masses_of = [&](auto profile) {
      return cell_masses(
          mesh,
          [&](const Points& at, std::span<double> values) {
            for (std::size_t k = 0; k < at.size(); ++k) values[k] = profile(1 + dot(at[k]));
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

    EXPECT_LT(largest_gap(mesh.cells().grown(dimension, -5, -5), result, exact), 1e-14) << trial;
  }
}

}  // namespace
}  // namespace mirrorflow
