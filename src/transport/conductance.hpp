// div(H⁻¹∇ρ) as a network: the flow between two linked cells is a conductance times the difference
// of their densities. Off-diagonal terms become links across corners, and strong ones links to
// farther cells, so that no conductance is negative.
#pragma once

#include <vector>

#include "mesh/mesh.hpp"

namespace mirrorflow {

class Conductances {
 public:
  /// From each cell to the one that lies a step away. The ghosts are filled, and a link with an end
  /// beyond a wall has zero.
  struct Links {
    Index step;
    CellArray conductance;
  };

  /// The halo that the mesh must have.
  static int halo(const Potential& potential) {
    return potential.separable() ? 1 : ArrayLayout::ghosts;
  }

  // All ranks call these.
  explicit Conductances(const Mesh& mesh);
  /// The mean share of the conductance that is there only to keep all links positive. It is zero
  /// but beside walls, and where the tensor needs longer links than the halo allows.
  double distortion(const CellArray& masses) const;
  /// Of a value for each link of one kind: as the conductances' are.
  void fill_ghosts(const Index& step, CellArray& values) const;

  /// The first two cross faces.
  const std::vector<Links>& links() const { return links_; }

 private:
  bool inside(int i, int j) const {
    return i >= open_.first[0] && i < open_.end(0) && j >= open_.first[1] && j < open_.end(1);
  }
  bool spans(const Index& step, int i, int j) const {
    return inside(i + step[0], j + step[1]) && inside(i - step[0], j - step[1]);
  }
  void link_neighbours();
  void lengthen_links();
  void drop_negative_links();

  const Mesh& mesh_;
  Block open_;  // the cells, and the ghosts that are not beyond a wall
  std::vector<Links> links_;
  CellArray distortion_;
  bool distorted_ = false;
};

}  // namespace mirrorflow
