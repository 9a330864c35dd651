#pragma once

#include <array>
#include <cstddef>

#include "core/buffer.hpp"
#include "core/dense.hpp"
#include "core/point.hpp"

namespace mirrorflow {

using Index = std::array<int, mesh_dimensions>;

/// The indices first ≤ (i, j) < first + count.
struct Block {
  Index first{};
  Index count{};

  int end(int d) const { return first[d] + count[d]; }
  std::size_t size() const { return static_cast<std::size_t>(count[0]) * count[1]; }
};

/// Calls visit(i, j) for every index, row by row.
template <class Visit>
void for_each(const Block& block, Visit&& visit) {
  for (int j = block.first[1]; j < block.end(1); ++j) {
    for (int i = block.first[0]; i < block.end(0); ++i) visit(i, j);
  }
}

/// Where a plane of a given size keeps each value. Ranks use it to address each other's planes.
struct ArrayLayout {
  /// The ghost cells on each side: as many as the widest stencil reads.
  static constexpr int ghosts = 4;
  /// Kernels work on whole vectors, and may touch this many columns beyond each side.
  static constexpr int margin = 2 * widest_vector;

  Index cells{};

  /// An odd number of cache lines, so that the rows of a stencil do not share cache sets.
  std::ptrdiff_t stride() const { return (padded(cells[0]) + 2 * margin) | widest_vector; }
  std::size_t size() const { return stride() * (cells[1] + 2 * ghosts + 1); }
  std::size_t offset(int i, int j) const { return (j + ghosts) * stride() + margin + i; }
};

/// A value for each of a rank's cells, or for each cell's lower left vertex, with ghosts around.
/// Indices count from the rank's first cell.
class CellArray {
 public:
  CellArray() = default;
  explicit CellArray(const Index& cells)
      : buffer_(ArrayLayout{cells}.size()),
        rows_{buffer_.data() + ArrayLayout{cells}.offset(0, 0), ArrayLayout{cells}.stride()} {}

  double& operator()(int i, int j) { return rows_[j][i]; }
  double operator()(int i, int j) const { return rows_[j][i]; }
  Rows<double> rows() { return rows_; }
  ConstRows rows() const { return rows_; }
  double* storage() { return buffer_.data(); }
  const double* storage() const { return buffer_.data(); }

 private:
  Buffer buffer_;
  Rows<double> rows_;
};

}  // namespace mirrorflow
