// div(H⁻¹∇ρ) as a network: the flow between two neighbouring cells is a conductance times the
// difference of their densities. Off-diagonal terms become links across corners.
#pragma once

#include <array>

#include "mesh/mesh.hpp"

namespace mirrorflow {

class Conductances {
 public:
  /// The links that start at a cell; the first two cross faces.
  static constexpr std::array<Index, 4> links{{{1, 0}, {0, 1}, {1, 1}, {-1, 1}}};

  /// All ranks call it.
  explicit Conductances(const Mesh& mesh);

  /// Of link k from cell (i, j), which may be a ghost. Zero if either end is beyond a wall.
  double operator()(std::size_t k, int i, int j) const {
    return inside(i, j) && inside(i + links[k][0], j + links[k][1]) ? planes_[k](i, j) : 0;
  }

  /// Calls visit(conductance, i, j, other i, other j) for each link from one of this rank's cells.
  template <class Visit>
  void for_each_link(Visit visit) const {
    for_each(cells_, [&](int i, int j) {
      for (std::size_t k = 0; k < links.size(); ++k) {
        const double conductance = (*this)(k, i, j);
        if (conductance != 0) visit(conductance, i, j, i + links[k][0], j + links[k][1]);
      }
    });
  }

 private:
  bool inside(int i, int j) const {
    return i >= open_.first[0] && i < open_.end(0) && j >= open_.first[1] && j < open_.end(1);
  }

  Block cells_;
  Block open_;  // the cells, and the ghosts that are not beyond a wall
  std::array<Plane, links.size()> planes_;
};

}  // namespace mirrorflow
