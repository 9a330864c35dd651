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
  for_each(mesh.cells(), [&](int i, int j) {
    const double area =
        (mesh.edge(0, i + 1) - mesh.edge(0, i)) * (mesh.edge(1, j + 1) - mesh.edge(1, j));
    const double gap = std::abs(masses(i, j) - others(i, j));
    sums = {sums[0] + gap, sums[1] + gap * gap / area};
    largest = std::max(largest, gap / area);
  });
  mesh.ranks().sum(sums);
  return {sums[0], std::sqrt(sums[1]), mesh.ranks().max(largest)};
}

CellArray restricted(const Mesh& fine, const CellArray& masses, const Mesh& coarse) {
  std::array<std::vector<Stencil>, mesh_dimensions> along;
  Block needed;
  for (int d = 0; d < mesh_dimensions; ++d) {
    along[d] = shares(fine.chart().axis(d), coarse, d);
    const Stencil& last = along[d].back();
    needed.first[d] = static_cast<int>(along[d].front().first);
    needed.count[d] = static_cast<int>(last.first + last.weights.size()) - needed.first[d];
  }
  const std::vector<double> values = fine.fetch(masses, needed);
  const ConstRows rows{values.data(), needed.count[0]};
  CellArray result = coarse.make_array();
  for_each(coarse.cells(), [&](int i, int j) {
    const Stencil& across = along[0][i];
    const Stencil& up = along[1][j];
    const ConstRows corner = rows.from(static_cast<int>(up.first) - needed.first[1],
                                       static_cast<int>(across.first) - needed.first[0]);
    for (int b = 0; b < up.weights.size(); ++b) {
      for (int a = 0; a < across.weights.size(); ++a)
        result(i, j) += up.weights[b] * across.weights[a] * corner[b][a];
    }
  });
  return result;
}

}  // namespace mirrorflow
