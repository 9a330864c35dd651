// Whole steps and their parts, beside the STREAM triad. Each reports the cells or elements a
// second.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <map>

#include "finite_volume/upwind.hpp"
#include "input/case_file.hpp"
#include "refinement/box.hpp"

namespace mirrorflow {
namespace {

void count_items(benchmark::State& state, std::size_t each) {
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(each));
}

[[gnu::noinline]] void add_scaled(std::size_t n, const double* b, const double* c,
                                  double* __restrict a) {
  for (std::size_t k = 0; k < n; ++k) a[k] = b[k] + 3 * c[k];
}

void triad(benchmark::State& state) {
  constexpr std::size_t n = 1 << 25;  // 800 MB in all, far beyond any cache
  static std::array arrays = [] {
    std::array made{DeviceArray(n), DeviceArray(n + 512), DeviceArray(n + 1024)};
    for (DeviceArray& array : made) std::fill_n(array.data(), array.size(), 1.0);
    return made;
  }();
  while (state.KeepRunning()) {
    add_scaled(n, arrays[1].data() + 512, arrays[2].data() + 1024, arrays[0].data());
    benchmark::ClobberMemory();
  }
  count_items(state, n);
}

/// Kept from one repetition to the next, since the repetitions of all benchmarks are shuffled.
Upwind& solver_for(const std::string& name, int cells, int order = 2, double from = 0) {
  static std::map<std::tuple<std::string, int, int, double>, std::unique_ptr<Upwind>> solvers;
  std::unique_ptr<Upwind>& solver = solvers[{name, cells, order, from}];
  if (!solver) {
    const auto load = [&](const std::vector<std::string>& more) {
      std::vector overrides{"mesh.cells=" + std::to_string(cells),
                            "scheme.order=" + std::to_string(order)};
      overrides.insert(overrides.end(), more.begin(), more.end());
      return load_case(MIRRORFLOW_SOURCE_DIR "/configs/" + name + ".toml", overrides);
    };
    // The box is that of the example as it stands.
    Console silent(Communicator::self(), true);
    Case problem = load({"time.end=1000"});
    problem.mesh = with_box(load({}), {Communicator::self(), silent}).mesh;
    solver = std::make_unique<Upwind>(problem, Communicator::self());
    do solver->advance();
    while (solver->stepper().state().time < from);
  }
  return *solver;
}

/// With its velocity and the history's row.
void step(benchmark::State& state, const char* name, int cells, int order = 2, double from = 0) {
  Upwind& solver = solver_for(name, cells, order, from);
  while (state.KeepRunning()) solver.advance();
  count_items(state, solver.mesh().cells().size());
}

enum class Part { nodes, interpolation, spreading, transport, history };

void part(benchmark::State& state, Part which) {
  Upwind& solver = solver_for("triangles-p2", 2048, 2, -1);
  MeshField& field = solver.field();
  const std::vector<Block> tiles = make_tiles(2, solver.mesh().block().count);
  Transport transport(solver.geometry(), Kernel::hancock, Limiter::mc);
  static CellArray out = solver.mesh().make_array();
  const ConstView masses = solver.masses().view();
  Forecast forecast(field);
  forecast.restart({});
  const TileVelocity fixed = forecast.velocity(tiles[0]);
  CellSums sums;
  while (state.KeepRunning()) {
    if (which == Part::nodes) field.update(solver.masses(), 0);
    if (which == Part::spreading) field.spreader().restart();
    for (const Block& tile : tiles) {
      if (which == Part::interpolation) field.velocity(tile);
      if (which == Part::spreading) field.spreader().add(tile, masses);
      if (which == Part::transport)
        transport.advance(tile, fixed, {1e-3, masses, {0, {}, out.view()}, {}});
      if (which == Part::history)
        sum_kernels({}).add_cell_sums(solver.geometry(), tile, fixed, masses, sums);
    }
  }
  count_items(state, solver.mesh().cells().size());
}

BENCHMARK(triad);
BENCHMARK_CAPTURE(step, 1024, "triangles-p2", 1024);
BENCHMARK_CAPTURE(step, late, "triangles-p2", 1024, 2, 40);
BENCHMARK_CAPTURE(step, 2048, "triangles-p2", 2048);
BENCHMARK_CAPTURE(step, 4096, "triangles-p2", 4096);
BENCHMARK_CAPTURE(step, primal, "triangles-p1.5", 2048);
BENCHMARK_CAPTURE(step, mirror, "triangles-p1.5-mirror", 2048);
BENCHMARK_CAPTURE(step, order4, "triangles-p2", 2048, 4);
BENCHMARK_CAPTURE(step, network, "network-3d", 192);
BENCHMARK_CAPTURE(part, nodes, Part::nodes);
BENCHMARK_CAPTURE(part, interpolation, Part::interpolation);
BENCHMARK_CAPTURE(part, spreading, Part::spreading);
BENCHMARK_CAPTURE(part, transport, Part::transport);
BENCHMARK_CAPTURE(part, history, Part::history);

}  // namespace
}  // namespace mirrorflow

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  try {
    // The solvers are static, and must go before PETSc does.
    static const mirrorflow::Session session;
    benchmark::RunSpecifiedBenchmarks();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
