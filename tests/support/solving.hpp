// Whole runs within the test program, on all of its ranks.
#pragma once

#include <memory>
#include <random>
#include <string>

#include "finite_volume/upwind.hpp"
#include "support/cases.hpp"

namespace mirrorflow {

inline Case example_case(const std::string& name, const Strings& overrides = {}) {
  return load_case(std::string(MIRRORFLOW_SOURCE_DIR) + "/configs/" + name + ".toml", overrides);
}

inline std::unique_ptr<Upwind> solved(const Case& problem) {
  auto solver = std::make_unique<Upwind>(problem, Communicator::world());
  while (!solver->finished()) solver->advance();
  return solver;
}

/// Rough masses that add up to 1, a third of them zero, the same on any number of ranks.
inline CellArray random_masses(const Mesh& mesh, unsigned seed) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<double> uniform(-0.5, 1);
  CellArray masses = mesh.make_array();
  const Block& mine = mesh.block();
  for_each({{}, mesh.partition().cells()}, [&](const Index& cell) {
    const double mass = std::max(uniform(generator), 0.0);
    if (mine.contains(cell)) masses[cell - mine.first] = mass;
  });
  const double total = mesh.total(masses);
  for_each(mesh.cells(), [&](const Index& cell) { masses[cell] /= total; });
  return masses;
}

/// The larger of the two, or NaN if either is.
inline double worse(double a, double b) { return a > b || std::isnan(a) ? a : b; }

}  // namespace mirrorflow
