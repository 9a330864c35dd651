#pragma once

#include <cstddef>
#include <type_traits>

#include "core/block.hpp"
#include "core/dense.hpp"
#include "core/device_array.hpp"

namespace mirrorflow {

/// Values on a grid, in rows along the first direction.
template <class Value>
struct View {
  Value* first = nullptr;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t layer_stride = 0;

  constexpr std::ptrdiff_t offset(const Index& index) const {
    return (index[1] * row_stride + index[2] * layer_stride) + index[0];
  }
  constexpr Value* at(const Index& index) const { return first + offset(index); }
  constexpr Value& operator[](const Index& index) const { return *at(index); }
  std::ptrdiff_t stride(int d) const { return d == 0 ? 1 : d == 1 ? row_stride : layer_stride; }
  /// The same values, indexed from another place. A view of nothing stays so.
  constexpr View from(const Index& index) const {
    return {first != nullptr ? at(index) : nullptr, row_stride, layer_stride};
  }
  /// The rows that follow each other along direction d, as a matrix.
  Rows<Value> rows_along(int d, const Index& index) const { return {at(index), stride(d)}; }
  template <class Same>
  requires std::is_same_v<Same, const Value>
  constexpr operator View<Same>() const { return {first, row_stride, layer_stride}; }
};

using ConstView = View<const double>;

/// Where an array of a given size keeps each value. Ranks use it to address each other's arrays.
struct ArrayLayout {
  /// The ghost cells on each side: as many as the widest stencil reads.
  static constexpr int ghosts = 4;
  /// Kernels work on whole vectors, and may touch this many columns beyond each side.
  static constexpr int margin = 2 * widest_vector;

  Index cells{};  ///< more than one along each direction that the mesh has

  /// An odd number of cache lines, so that the rows of a stencil do not share cache sets. Two
  /// rows share the margin between them, since no kernel writes as far as the next ghosts.
  constexpr std::ptrdiff_t row_stride() const {
    return (padded(cells[0]) + margin) | widest_vector;
  }
  std::ptrdiff_t layer_stride() const { return row_stride() * extent(1); }
  std::size_t size() const { return layer_stride() * extent(2) + margin; }
  std::size_t offset(const Index& cell) const {
    return (cell[2] + before(2)) * layer_stride() + (cell[1] + before(1)) * row_stride() + margin +
           cell[0];
  }
  template <class Value>
  View<Value> view(Value* storage) const {
    return {storage + offset({}), row_stride(), layer_stride()};
  }

  constexpr int before(int d) const { return cells[d] > 1 ? ghosts : 0; }
  constexpr int extent(int d) const { return cells[d] > 1 ? cells[d] + 2 * ghosts + 1 : 1; }
};

/// A value for each of a rank's cells, or for each cell's lowest vertex, with ghosts around.
/// Indices count from the rank's first cell.
class CellArray {
 public:
  CellArray() = default;
  explicit CellArray(const Index& cells, Device device = {})
      : buffer_(ArrayLayout{cells}.size(), device),
        view_(ArrayLayout{cells}.view(buffer_.data())) {}
  CellArray(CellArray&&) = default;
  CellArray& operator=(CellArray&&) = default;

  bool empty() const { return buffer_.empty(); }
  double& operator[](const Index& cell) { return view_[cell]; }
  const double& operator[](const Index& cell) const { return view_[cell]; }
  View<double> view() { return view_; }
  ConstView view() const { return view_; }
  operator View<double>() { return view_; }
  operator ConstView() const { return view_; }
  double* storage() { return buffer_.data(); }
  const double* storage() const { return buffer_.data(); }

 private:
  DeviceArray buffer_;
  View<double> view_;
};

}  // namespace mirrorflow
