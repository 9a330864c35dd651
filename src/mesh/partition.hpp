#pragma once

#include <string>
#include <vector>

#include "core/block.hpp"

namespace mirrorflow {

/// The division of the cells into a box for each rank. Ranks count along direction 1 first.
class Partition {
 public:
  /// Throws InputError, on every rank alike, if some rank would get too few cells.
  Partition(const std::vector<int>& cells, int ranks);
  /// Whether it would not.
  static bool exists(const std::vector<int>& cells, int ranks);

  int dimension() const { return dimension_; }
  const Index& cells() const { return cells_; }
  const Index& grid() const { return grid_; }
  int ranks() const { return grid_[0] * grid_[1] * grid_[2]; }
  Block block(int rank) const;
  int owner(const Index& cell) const;

  /// The entries for the mesh's own directions, and the same as in "64 x 32".
  std::vector<int> list(const Index& counts) const {
    return {counts.begin(), counts.begin() + dimension_};
  }
  std::string text(const Index& counts) const;

 private:
  int first_cell(int d, int position) const;

  int dimension_;
  Index cells_;
  Index grid_{};
};

}  // namespace mirrorflow
