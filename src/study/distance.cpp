#include "study/distance.hpp"

#include <cmath>

#include "core/lagrange.hpp"

namespace mirrorflow {
namespace {

/// For each of this rank's coarse cells along direction d, the share of each fine cell that it
/// gets.
std::vector<Stencil> shares(const Axis& fine, const Mesh& coarse, int d) {
  std::vector<double> edges(fine.cells() + 1);
  for (int k = 0; k <= fine.cells(); ++k) edges[k] = fine.edge(k);
  // The part of a fine cell that lies below a point, given the point's stencil of edges.
  const auto below = [](const Stencil& at, std::size_t cell) {
    if (cell < at.first) return 1.0;
    double part = 0;
    for (std::size_t k = cell + 1 - at.first; k < at.weights.size(); ++k) part += at.weights[k];
    return part;
  };
  std::vector<Stencil> all;
  for (int k = 0; k < coarse.block().count[d]; ++k) {
    const Stencil lower = local_stencil(edges, coarse.edge(d, k), 6);
    const Stencil upper = local_stencil(edges, coarse.edge(d, k + 1), 6);
    Stencil& cell = all.emplace_back(Stencil{lower.first, {}});
    for (std::size_t c = lower.first; c + 1 < upper.first + upper.weights.size(); ++c)
      cell.weights.push_back(below(upper, c) - below(lower, c));
  }
  return all;
}

}  // namespace

Norms distance(const Mesh& mesh, const CellArray& masses, const CellArray& others) {
  std::array<double, 2> sums{};
  double largest = 0;
  for_each(mesh.cells(), [&](const Index& cell) {
    double volume = 1;
    for (int d = 0; d < mesh.dimension(); ++d)
      volume *= mesh.edge(d, cell[d] + 1) - mesh.edge(d, cell[d]);
    const double gap = std::abs(masses[cell] - others[cell]);
    sums = {sums[0] + gap, sums[1] + gap * gap / volume};
    largest = std::max(largest, gap / volume);
  });
  mesh.ranks().sum(sums);
  return {sums[0], std::sqrt(sums[1]), mesh.ranks().max(largest)};
}

CellArray restricted(const Mesh& fine, const CellArray& masses, const Mesh& coarse) {
  std::array<std::vector<Stencil>, most_mesh_dimensions> stencils;
  Block needed;
  for (int d = 0; d < most_mesh_dimensions; ++d) {
    stencils[d] = d < fine.dimension() ? shares(fine.chart().axis(d), coarse, d)
                                       : std::vector{Stencil{0, {1}}};
    const Stencil& last = stencils[d].back();
    needed.first[d] = static_cast<int>(stencils[d].front().first);
    needed.count[d] = static_cast<int>(last.first + last.weights.size()) - needed.first[d];
  }
  const std::vector<double> values = fine.fetch(masses, needed);
  CellArray result = coarse.make_array();
  for_each(coarse.cells(), [&](const Index& cell) {
    Block sources;
    for (int d = 0; d < most_mesh_dimensions; ++d) {
      sources.first[d] = static_cast<int>(stencils[d][cell[d]].first);
      sources.count[d] = static_cast<int>(stencils[d][cell[d]].weights.size());
    }
    for_each(sources, [&](const Index& source) {
      const auto weight = [&](int d) {
        return stencils[d][cell[d]].weights[source[d] - sources.first[d]];
      };
      result[cell] += weight(2) * weight(1) * weight(0) * values[needed.place(source)];
    });
  });
  return result;
}

}  // namespace mirrorflow
