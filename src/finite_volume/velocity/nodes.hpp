// The coarse tensor grid on which the velocity is computed, one direction at a time.
//
// An axis is cut into pieces at vertices. A long piece has Chebyshev nodes and one polynomial.
// A short piece is *exact*: its nodes are the mesh's own points, and nothing is interpolated.
#pragma once

#include <algorithm>
#include <vector>

#include "mesh/mesh.hpp"

namespace mirrorflow {

inline constexpr int nodes_per_piece = 12;

/// The global vertices at which an axis is cut, both ends included.
using Breaks = std::vector<int>;

constexpr bool is_exact_piece(int cells) { return cells <= nodes_per_piece; }

/// Exact pieces throughout: the direct sum.
Breaks exact_breaks(int cells);

/// An axis's pieces by their coordinates, which a coarser mesh of the same box can use too.
struct Pieces {
  Pieces() = default;
  Pieces(const Axis& axis, const Breaks& breaks, int nodes_each = nodes_per_piece);

  std::vector<double> edges;
  std::vector<bool> exact;
  int nodes = nodes_per_piece;  ///< of a piece that is not exact
};

std::vector<double> chebyshev_nodes(double lower, double upper, int count = nodes_per_piece);

/// The nodes that one rank needs along one direction, and their weights at its targets.
struct NodeAxis {
  struct Piece {
    int first = 0;  ///< target, in the rank's own indices
    int count = 0;
    int first_node = 0;
    int nodes = 0;
    std::vector<double> by_target;  ///< count × nodes
    std::vector<double> by_node;    ///< nodes × count
  };

  /// Calls visit(piece, begin, end) for each piece's part of the targets from `first` to `last`.
  template <class Visit>
  void overlapping(int first, int last, Visit&& visit) const {
    auto piece = std::partition_point(pieces.begin(), pieces.end(),
                                      [&](const Piece& p) { return p.first + p.count <= first; });
    for (; piece != pieces.end() && piece->first < last; ++piece) {
      visit(*piece, std::max(first, piece->first), std::min(last, piece->first + piece->count));
    }
  }

  std::vector<double> nodes;  ///< in the mesh's coordinates
  std::vector<Piece> pieces;
};

struct NodeGrid {
  /// The targets are the vertices, with one ghost on each side.
  static NodeGrid at_vertices(const Mesh& mesh, const std::vector<Pieces>& pieces);
  /// The targets are the cells: Σ m · (a cell's weights) · g integrates g to the given order.
  static NodeGrid at_cells(const Mesh& mesh, const std::vector<Pieces>& pieces, int order);
  /// The targets are the cells' grid points.
  static NodeGrid at_points(const Mesh& mesh, const std::vector<Pieces>& pieces);

  std::size_t size() const {
    return axes[0].nodes.size() * axes[1].nodes.size() * axes[2].nodes.size();
  }
  Points points() const;
  /// Values at the nodes, in the order of the points.
  template <class Value>
  View<Value> view(Value* values) const {
    const auto width = static_cast<std::ptrdiff_t>(axes[0].nodes.size());
    return {values, width, width * static_cast<std::ptrdiff_t>(axes[1].nodes.size())};
  }

  int dimension = 0;
  Device device{};
  Index cells{};  ///< of the rank
  /// A direction that the mesh lacks has one node, which is its one target.
  std::array<NodeAxis, most_mesh_dimensions> axes;
};

}  // namespace mirrorflow
