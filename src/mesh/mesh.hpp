#pragma once

#include <algorithm>
#include <cmath>

#include <vector>

#include "core/communicator.hpp"
#include "mesh/cell_array.hpp"
#include "mesh/cell_kernels.hpp"
#include "mesh/chart.hpp"
#include "mesh/exchange.hpp"
#include "mesh/partition.hpp"

namespace mirrorflow {

/// The mesh as one rank holds it: its block of the cells, and the traffic with the others.
/// Indices count from the block's first cell unless they are called global.
class Mesh {
 public:
  /// `halo` is the number of ghost cells that `fill_ghosts` fills on each side.
  Mesh(Chart chart, const Communicator& ranks, int halo, Device device = Device::cpu);

  int dimension() const { return chart_.dimension(); }
  const Chart& chart() const { return chart_; }
  const Communicator& ranks() const { return ranks_; }
  const Partition& partition() const { return partition_; }
  /// Where its arrays are, and where the loops over them run.
  Device device() const { return device_; }
  const CellKernels& kernels() const { return cell_kernels(device_); }

  /// This rank's cells, in global indices and in its own.
  const Block& block() const { return block_; }
  Block cells() const { return {{}, block_.count}; }
  Block with_ghosts() const {
    return cells().grown(dimension(), ArrayLayout::ghosts, ArrayLayout::ghosts);
  }
  /// The ghost cells up to `width` from them, in blocks that do not overlap.
  std::vector<Block> ghosts(int width) const;
  CellArray make_array() const { return CellArray(block_.count, device_); }
  /// One with value(cell) in each cell.
  template <class Value>
  CellArray tabulate(const Value& value) const {
    CellArray array = make_array();
    for_each(cells(), [&](const Index& cell) { array[cell] = value(cell); });
    return array;
  }
  /// One with these values in the cells, row by row.
  CellArray array_of(const double* values) const {
    return tabulate([&](const Index& /*cell*/) { return *values++; });
  }
  /// One with the products of a factor for each direction, which are listed for the whole mesh.
  CellArray tensor_product(const GridLines& factors) const;

  double edge(int d, int vertex) const { return chart_.axis(d).edge(block_.first[d] + vertex); }
  double centre(int d, int cell) const { return chart_.axis(d).centre(block_.first[d] + cell); }
  Point centre(const Index& cell) const;
  /// The coordinates of some cells' vertices, and of their centres.
  GridLines edges(const Block& cells) const;
  GridLines centres(const Block& cells) const;
  std::string describe(const Index& cell) const { return chart_.describe(centre(cell)); }
  /// The global index of the cell that any cell or ghost stands for.
  Index home_cell(const Index& cell) const;

  /// Whether the block's lower (side 0) or upper (side 1) end along d is a closed wall.
  bool at_wall(int d, int side) const { return at_end(d, side) && !chart_.axis(d).periodic(); }

  /// The cells along that end. There are none unless it is a wall, or else a periodic axis's seam.
  Block along_wall(int d, int side) const { return at_wall(d, side) ? end_of(d, side) : Block{}; }
  Block along_seam(int d, int side) const {
    return at_end(d, side) && !at_wall(d, side) ? end_of(d, side) : Block{};
  }

  /// out = Σ factor · values in the cells. On the card it only begins.
  void combine(View<double> out, const std::vector<ScaledView>& terms) const {
    kernels().combine(cells(), out, terms);
  }
  /// An array with the same values in the cells.
  CellArray copy_of(const CellArray& array) const;

  /// Copies each ghost cell from the cell that it stands for.
  void fill_ghosts(CellArray& array) const { halo_(array.storage(), array.storage()); }

  /// The same, but those beyond a wall may stay as they are.
  void fill_open_ghosts(CellArray& array) const {
    if (ranks_.size() > 1 || chart_.periodic()) fill_ghosts(array);
  }

  /// Where the owner of a cell, given by its global index, keeps it in an array.
  Address address(const Index& cell) const;

  /// The values of any block of cells, row by row, whichever ranks hold them. All ranks call it.
  std::vector<double> fetch(const CellArray& array, const Block& global) const;

  // These go over the whole mesh, and all ranks call them.
  template <class Value>
  double largest(const Value& value) const {
    double most = -HUGE_VAL;
    for_each(cells(), [&](const Index& cell) { most = std::max(most, value(cell)); });
    return ranks_.max(most);
  }
  /// The largest value less the smallest.
  double range(const CellArray& array) const;
  /// The sum, and that of the negative values without their sign.
  std::array<double, 2> totals(const CellArray& array) const;
  double total(const CellArray& array) const { return totals(array)[0]; }
  /// In L1: the norm of a − b, and the larger of their own.
  std::array<double, 2> gap_and_size(const CellArray& a, const CellArray& b) const;
  double distance(const CellArray& a, const CellArray& b) const { return gap_and_size(a, b)[0]; }
  double dot(const CellArray& a, const CellArray& b) const {
    return ranks_.sum(kernels().dot(cells(), a, b));
  }

 private:
  bool at_end(int d, int side) const {
    return side == 0 ? block_.first[d] == 0 : block_.end(d) == partition_.cells()[d];
  }
  Block end_of(int d, int side) const { return cells().with(d, side * (block_.count[d] - 1), 1); }
  Exchange make_halo(int width) const;

  Chart chart_;
  Communicator ranks_;
  Device device_;
  Partition partition_;
  Block block_;
  Exchange halo_;
};

}  // namespace mirrorflow
