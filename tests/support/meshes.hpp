// Seeded meshes of every shape, for the tests of single operators.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "mesh/mesh.hpp"
#include "support/cases.hpp"

namespace mirrorflow {

struct MeshShape {
  int dimension;
  Strings settings;
};

/// On a box that is symmetric about zero, under potentials that are even in each coordinate.
inline const std::vector<MeshShape> mesh_shapes{
    {2, {"potential.type=euclidean"}},
    {2, {"potential.type=euclidean", "mesh.boundary=periodic"}},
    {2, {"potential.type=hypentropy", "mesh.grading=5,2"}},
    {2, {"potential.type=norm-squared", "potential.p=1.5"}},
    {2, {"potential.type=norm-squared", "potential.p=3", "mesh.coordinates=mirror"}},
    {1, {"mesh.boundary=periodic"}},
    {1, {"potential.type=hypentropy", "mesh.grading=5"}},
    {3, {"mesh.boundary=['periodic','closed','periodic']"}},
    {3, {"potential.type=hypentropy", "mesh.grading=5,2,3"}},
    {3, {"potential.type=norm-squared", "potential.p=3", "mesh.coordinates=mirror"}}};

inline std::string describe(const MeshShape& shape) {
  return fmt::format("{} dimension(s), {}", shape.dimension,
                     testing::PrintToString(shape.settings));
}

/// In three dimensions it has more than one tile along the last two directions.
inline Mesh random_mesh(MeshShape shape, std::mt19937& generator, Device device = Device::cpu) {
  std::uniform_int_distribution<int> side(shape.dimension < 3 ? 17 : 13,
                                          shape.dimension < 3 ? 41 : 16);
  std::vector<int> cells(shape.dimension);
  for (int& count : cells) count = side(generator);
  shape.settings.push_back(fmt::format("mesh.cells={}", fmt::join(cells, ",")));
  const Case problem = case_of_dimension(shape.dimension, shape.settings);
  return {Chart(problem.mesh, *problem.posed), Communicator::world(), ArrayLayout::ghosts, device};
}

inline Mesh random_mesh(Strings settings, int dimension, std::mt19937& generator) {
  return random_mesh(MeshShape{dimension, std::move(settings)}, generator);
}

inline double uniform(std::mt19937& generator, double lower, double upper) {
  return std::uniform_real_distribution<double>(lower, upper)(generator);
}

/// The index of a cell's image when direction d is reflected. It needs the whole mesh on one rank.
inline Index reflected(const Mesh& mesh, int d, Index cell) {
  cell[d] = mesh.block().count[d] - 1 - cell[d];
  return cell;
}

inline CellArray reflected(const Mesh& mesh, int d, const CellArray& values) {
  CellArray image = mesh.make_array();
  for_each(mesh.cells(),
           [&](const Index& cell) { image[cell] = values[reflected(mesh, d, cell)]; });
  return image;
}

/// NaN if any value is.
inline double largest_gap(const Block& cells, const CellArray& a, const CellArray& b) {
  double gap = 0;
  for_each(cells, [&](const Index& cell) {
    const double here = std::abs(a[cell] - b[cell]);
    if (here > gap || std::isnan(here)) gap = here;
  });
  return gap;
}

}  // namespace mirrorflow
