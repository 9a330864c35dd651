#include "finite_volume/remap.hpp"

#include <cmath>

#include "mesh/integrate.hpp"

namespace mirrorflow {
namespace {

/// The whole mesh's edges, once shifted, in the earlier mesh's coordinates, if each of those
/// depends on one of the new coordinates alone.
std::optional<GridLines> edges_in(const StoredDensity& earlier, const Mesh& mesh,
                                  const Point& shift) {
  const Chart& chart = mesh.chart();
  const auto image = [&](const Index& vertex) {
    Point point = chart.lower();
    for (int d = 0; d < chart.dimension(); ++d) point[d] = chart.axis(d).edge(vertex[d]) + shift[d];
    return earlier.coordinates_of(chart.theta(point));
  };
  const Index cells = mesh.partition().cells();
  GridLines edges(chart.dimension());
  Point rounding = Point::filled(chart.dimension());
  for (int d = 0; d < chart.dimension(); ++d) {
    for (int k = 0; k <= cells[d]; ++k) edges[d].push_back(image(along(d, k))[d]);
    rounding[d] = 1e-12 * (std::abs(edges[d].front()) + std::abs(edges[d].back()));
    // The way through θ must not move an edge that the meshes share.
    for (int k = 0; k <= cells[d]; ++k) {
      const double own = chart.axis(d).edge(k) + shift[d];
      if (std::abs(edges[d][k] - own) <= rounding[d]) edges[d][k] = own;
    }
  }
  constexpr int steps = 7;
  bool alike = true;
  for_each(Block::cube(chart.dimension(), steps + 1), [&](Index vertex) {
    for (int d = 0; d < chart.dimension(); ++d) vertex[d] = cells[d] * vertex[d] / steps;
    const Point found = image(vertex);
    for (int d = 0; d < chart.dimension(); ++d)
      alike = alike && std::abs(found[d] - edges[d][vertex[d]]) <= 1000 * rounding[d];
  });
  return alike ? std::optional(edges) : std::nullopt;
}

}  // namespace

CellArray remapped(const InitialDensity& start, const Mesh& mesh) {
  const StoredDensity& earlier = *start.unwrapped().stored_density();
  const Points shifts = start.shifts(mesh.dimension());
  const Block& block = mesh.block();
  CellArray masses = mesh.make_array();
  for (std::size_t k = 0; k < shifts.size(); ++k) {
    const std::optional<GridLines> all = edges_in(earlier, mesh, shifts[k]);
    if (!all) {
      return cell_masses(
          mesh, [&](const Points& thetas, Vector values) { start.evaluate(thetas, values); }, 6);
    }
    GridLines mine(mesh.dimension());
    for (int d = 0; d < mesh.dimension(); ++d)
      mine[d].assign((*all)[d].begin() + block.first[d], (*all)[d].begin() + block.end(d) + 1);
    const std::vector<double> found = earlier.masses_between(mine);
    for_each(mesh.cells(),
             [&](const Index& cell) { masses[cell] += found[mesh.cells().place(cell)]; });
  }
  return masses;
}

}  // namespace mirrorflow
