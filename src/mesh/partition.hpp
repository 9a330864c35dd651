#pragma once

#include <array>

#include "mesh/cell_array.hpp"

namespace mirrorflow {

/// The division of the cells into a rectangle for each rank. Ranks count along direction 1 first.
class Partition {
 public:
  /// Throws InputError, on every rank alike, if some rank would get too few cells.
  Partition(const Index& cells, int ranks);
  /// Whether it would not.
  static bool exists(const Index& cells, int ranks);

  const Index& cells() const { return cells_; }
  const Index& grid() const { return grid_; }
  Block block(int rank) const;
  int owner(const Index& cell) const;

 private:
  int first_cell(int d, int position) const;

  Index cells_;
  Index grid_{};
};

}  // namespace mirrorflow
