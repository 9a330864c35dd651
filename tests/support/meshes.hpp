// Seeded meshes of every shape, for the tests of single operators.
#pragma once

#include <fmt/format.h>

#include <random>

#include "mesh/mesh.hpp"
#include "support/cases.hpp"

namespace mirrorflow {

/// On a box that is symmetric about zero, under potentials that are even in each coordinate.
inline const std::vector<Strings> mesh_shapes{
    {"potential.type=euclidean"},
    {"potential.type=euclidean", "mesh.boundary=periodic"},
    {"potential.type=hypentropy", "mesh.grading=5,2"},
    {"potential.type=norm-squared", "potential.p=1.5"},
    {"potential.type=norm-squared", "potential.p=3", "mesh.coordinates=mirror"}};

inline Mesh random_mesh(Strings settings, std::mt19937& generator) {
  std::uniform_int_distribution<int> cells(17, 41);
  const int across = cells(generator);
  settings.push_back(fmt::format("mesh.cells={},{}", across, cells(generator)));
  const Case problem = small_case_with(settings);
  return {Chart(problem.mesh, problem.model.potential), Communicator::world(), ArrayLayout::ghosts};
}

inline double uniform(std::mt19937& generator, double lower, double upper) {
  return std::uniform_real_distribution<double>(lower, upper)(generator);
}

/// The index of a cell's image when direction d is reflected. It needs the whole mesh on one rank.
inline Index reflected(const Mesh& mesh, int d, Index cell) {
  cell[d] = mesh.block().count[d] - 1 - cell[d];
  return cell;
}

inline CellArray reflected(const Mesh& mesh, int d, const CellArray& plane) {
  CellArray image = mesh.make_array();
  for_each(mesh.cells(), [&](int i, int j) {
    const Index other = reflected(mesh, d, Index{i, j});
    image(i, j) = plane(other[0], other[1]);
  });
  return image;
}

/// NaN if any value is.
inline double largest_gap(const Block& cells, const CellArray& a, const CellArray& b) {
  double gap = 0;
  for_each(cells, [&](int i, int j) {
    const double here = std::abs(a(i, j) - b(i, j));
    if (here > gap || std::isnan(here)) gap = here;
  });
  return gap;
}

}  // namespace mirrorflow
