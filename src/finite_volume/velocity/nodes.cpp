#include "finite_volume/velocity/nodes.hpp"

#include <cmath>
#include <functional>
#include <numbers>

#include "core/lagrange.hpp"
#include "mesh/point_masses.hpp"

namespace mirrorflow {
namespace {

struct Sample {
  double x;
  double weight;
};
using Functional = std::vector<Sample>;

/// What multiplies a cell's mass in ∫ g dρ. At order 4 the mass is an average, not a point value,
/// and summation by parts leaves g − g″/24 at the cell's middle in index space.
Functional cell_functional(const Axis& axis, int cell, int order) {
  if (order < 4) return {{axis.centre(cell), 1}};
  const double lower = axis.edge(cell);
  const double upper = axis.edge(cell + 1);
  const auto width = [&](int k) {
    return axis.edge(axis.home_cell(k) + 1) - axis.edge(axis.home_cell(k));
  };
  const double most = (upper - lower) / 4;
  const double shift = std::clamp((width(cell - 1) - width(cell + 1)) / 16, -most, most);
  return {{lower, -1.0 / 6}, {axis.centre(cell) + shift, 4.0 / 3}, {upper, -1.0 / 6}};
}

/// `functional` says what to sample for a local target.
template <class MakeFunctional>
NodeAxis make_axis(const Pieces& pieces, int first, int end, MakeFunctional functional) {
  const auto piece_of = [&](int target) {
    const Functional samples = functional(target);
    const std::vector<double>& edges = pieces.edges;
    return std::upper_bound(edges.begin(), edges.end() - 1, samples[samples.size() / 2].x) -
           edges.begin() - 1;
  };
  NodeAxis result;
  for (int target = first; target < end;) {
    const auto k = piece_of(target);
    NodeAxis::Piece piece;
    piece.first = target;
    std::vector<Functional> functionals;
    for (; target < end && piece_of(target) == k; ++target) {
      functionals.push_back(functional(target));
    }

    std::vector<double> nodes;
    if (pieces.exact[k]) {
      for (const Functional& samples : functionals) {
        for (const Sample& sample : samples) nodes.push_back(sample.x);
      }
      std::sort(nodes.begin(), nodes.end());
      nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    } else {
      nodes = chebyshev_nodes(pieces.edges[k], pieces.edges[k + 1], pieces.nodes);
    }

    piece.count = static_cast<int>(functionals.size());
    piece.first_node = static_cast<int>(result.nodes.size());
    piece.nodes = static_cast<int>(nodes.size());
    piece.by_target.resize(functionals.size() * nodes.size());
    piece.by_node.resize(piece.by_target.size());
    for (int t = 0; t < piece.count; ++t) {
      for (const Sample& sample : functionals[t]) {
        // At a node the weights are exactly 0 and 1, so exact pieces need no case of their own.
        const std::vector<double> weights = lagrange_weights(nodes, sample.x);
        for (int a = 0; a < piece.nodes; ++a) {
          piece.by_node[a * piece.count + t] = piece.by_target[t * piece.nodes + a] +=
              sample.weight * weights[a];
        }
      }
    }
    result.nodes.insert(result.nodes.end(), nodes.begin(), nodes.end());
    result.pieces.push_back(std::move(piece));
  }
  return result;
}

/// Its targets go from `before` ahead of the rank's first cell to `after` past its last.
template <class MakeFunctional>
NodeGrid make_grid(const Mesh& mesh, const std::vector<Pieces>& pieces, int before, int after,
                   const MakeFunctional& functional) {
  const NodeAxis single{{0}, {{0, 1, 0, 1, {1}, {1}}}};
  NodeGrid grid{mesh.dimension(), mesh.device(), mesh.block().count, {single, single, single}};
  for (int d = 0; d < mesh.dimension(); ++d)
    grid.axes[d] =
        make_axis(pieces[d], -before, grid.cells[d] + after, std::bind_front(functional, d));
  return grid;
}

}  // namespace

Pieces::Pieces(const Axis& axis, const Breaks& breaks, int nodes_each) : nodes(nodes_each) {
  for (const int vertex : breaks) edges.push_back(axis.edge(vertex));
  for (std::size_t k = 0; k + 1 < breaks.size(); ++k)
    exact.push_back(is_exact_piece(breaks[k + 1] - breaks[k]));
}

Breaks exact_breaks(int cells) {
  Breaks breaks;
  for (int vertex = 0; vertex < cells; vertex += nodes_per_piece) breaks.push_back(vertex);
  breaks.push_back(cells);
  return breaks;
}

std::vector<double> chebyshev_nodes(double lower, double upper, int count) {
  std::vector<double> nodes(count);
  for (int a = 0; a < count; ++a) {
    const double angle = std::numbers::pi * (2 * a + 1 - count) / (2 * count);
    nodes[a] = (lower + upper) / 2 + (upper - lower) / 2 * std::sin(angle);
  }
  return nodes;
}

Points NodeGrid::points() const {
  GridLines lines(dimension);
  for (int d = 0; d < dimension; ++d) lines[d] = axes[d].nodes;
  return tensor_points(lines);
}

NodeGrid NodeGrid::at_vertices(const Mesh& mesh, const std::vector<Pieces>& pieces) {
  return make_grid(mesh, pieces, 1, 2, [&](int d, int target) {
    const Axis& axis = mesh.chart().axis(d);
    return Functional{{axis.edge(axis.home_vertex(mesh.block().first[d] + target)), 1}};
  });
}

NodeGrid NodeGrid::at_points(const Mesh& mesh, const std::vector<Pieces>& pieces) {
  const GridLines points = grid_points(mesh, mesh.cells());
  return make_grid(mesh, pieces, 0, 0, [&](int d, int target) {
    return Functional{{points[d][target], 1}};
  });
}

NodeGrid NodeGrid::at_cells(const Mesh& mesh, const std::vector<Pieces>& pieces, int order) {
  return make_grid(mesh, pieces, 0, 0, [&](int d, int target) {
    return cell_functional(mesh.chart().axis(d), mesh.block().first[d] + target, order);
  });
}

}  // namespace mirrorflow
