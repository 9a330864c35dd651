#include "upwind/remap.hpp"

#include <cmath>

#include "mesh/integrate.hpp"

namespace mirrorflow {
namespace {

/// The whole mesh's edges in the earlier mesh's coordinates, if each of those depends on one of the
/// new coordinates alone.
std::optional<MeshEdges> edges_in(const StoredDensity& earlier, const Chart& chart) {
  const auto image = [&](int i, int j) {
    const Points vertex = tensor_points({chart.axis(0).edge(i)}, {chart.axis(1).edge(j)});
    return earlier.coordinates_of(chart.theta(vertex)[0]);
  };
  const Index cells{chart.axis(0).cells(), chart.axis(1).cells()};
  MeshEdges edges;
  Point rounding{};
  for (int d = 0; d < mesh_dimensions; ++d) {
    for (int k = 0; k <= cells[d]; ++k) edges[d].push_back(image(k * (1 - d), k * d)[d]);
    rounding[d] = 1e-12 * (std::abs(edges[d].front()) + std::abs(edges[d].back()));
    // The way through θ must not move an edge that the meshes share.
    for (int k = 0; k <= cells[d]; ++k) {
      const double own = chart.axis(d).edge(k);
      if (std::abs(edges[d][k] - own) <= rounding[d]) edges[d][k] = own;
    }
  }
  constexpr int steps = 7;
  bool alike = true;
  for_each({{0, 0}, {steps + 1, steps + 1}}, [&](int a, int b) {
    const Index vertex{cells[0] * a / steps, cells[1] * b / steps};
    const Point found = image(vertex[0], vertex[1]);
    for (int d = 0; d < mesh_dimensions; ++d)
      alike = alike && std::abs(found[d] - edges[d][vertex[d]]) <= 1000 * rounding[d];
  });
  return alike ? std::optional(edges) : std::nullopt;
}

}  // namespace

CellArray remapped(const StoredDensity& earlier, const Mesh& mesh) {
  const std::optional<MeshEdges> all = edges_in(earlier, mesh.chart());
  if (!all) {
    return cell_masses(
        mesh, [&](const Points& thetas, Vector values) { earlier.evaluate(thetas, values); }, 6);
  }
  const Block& block = mesh.block();
  MeshEdges mine;
  for (int d = 0; d < mesh_dimensions; ++d)
    mine[d].assign((*all)[d].begin() + block.first[d], (*all)[d].begin() + block.end(d) + 1);
  const std::vector<double> found = earlier.masses_between(mine);
  CellArray masses = mesh.make_array();
  for_each(mesh.cells(), [&](int i, int j) {
    masses(i, j) = found[static_cast<std::size_t>(j) * block.count[0] + i];
  });
  return masses;
}

}  // namespace mirrorflow
