// Indices into a tensor grid. Along a direction that the grid lacks there is one index, 0.
#pragma once

#include <array>
#include <cstddef>

#include "core/point.hpp"

namespace mirrorflow {

using Index = std::array<int, most_mesh_dimensions>;

constexpr Index operator+(const Index& a, const Index& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
constexpr Index operator-(const Index& a, const Index& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

/// So many steps along direction d.
constexpr Index along(int d, int steps = 1) {
  return {d == 0 ? steps : 0, d == 1 ? steps : 0, d == 2 ? steps : 0};
}

/// The indices from `first` up to but not `first + count`.
struct Block {
  Index first{};
  Index count{};

  /// With `side` indices from zero along each of a grid's directions.
  static constexpr Block cube(int dimension, int side) {
    return {{}, {side, dimension > 1 ? side : 1, dimension > 2 ? side : 1}};
  }
  /// With an index for each coordinate of the lines.
  static Block of(const GridLines& lines) {
    Block block{{}, {1, 1, 1}};
    for (std::size_t d = 0; d < lines.size(); ++d)
      block.count[d] = static_cast<int>(lines[d].size());
    return block;
  }

  bool operator==(const Block&) const = default;
  constexpr int end(int d) const { return first[d] + count[d]; }
  constexpr std::size_t size() const {
    return static_cast<std::size_t>(count[0]) * count[1] * count[2];
  }
  constexpr bool contains(const Index& index) const {
    const auto within = [&](int d) { return index[d] >= first[d] && index[d] < end(d); };
    return within(0) && within(1) && within(2);
  }
  /// The number of indices that `for_each` visits before this one.
  constexpr std::size_t place(const Index& index) const {
    const Index from = index - first;
    return (static_cast<std::size_t>(from[2]) * count[1] + from[1]) * count[0] + from[0];
  }

  /// With more indices on each side, along each of a grid's directions.
  Block grown(int dimension, int before, int after) const {
    Block wider = *this;
    for (int d = 0; d < dimension; ++d) {
      wider.first[d] -= before;
      wider.count[d] += before + after;
    }
    return wider;
  }
  /// With other indices along one direction.
  Block with(int d, int from, int many) const {
    Block other = *this;
    other.first[d] = from;
    other.count[d] = many;
    return other;
  }
  /// The part that has the given index's place along every direction but the first.
  Block row(const Index& index) const { return {{first[0], index[1], index[2]}, {count[0], 1, 1}}; }
};

/// Calls visit(index) for the first index of every row.
template <class Visit>
void for_each_row(const Block& block, Visit&& visit) {
  for (int k = block.first[2]; k < block.end(2); ++k) {
    for (int j = block.first[1]; j < block.end(1); ++j) visit(Index{block.first[0], j, k});
  }
}

/// Calls visit(index) for every index, row by row and layer by layer.
template <class Visit>
void for_each(const Block& block, Visit&& visit) {
  const int end = block.end(0);
  for_each_row(block, [&](const Index& row) {
    for (int i = row[0]; i < end; ++i) visit(Index{i, row[1], row[2]});
  });
}

}  // namespace mirrorflow
