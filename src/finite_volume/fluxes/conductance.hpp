// div(H⁻¹∇ρ) as a network: the flow between two linked points is a conductance times the difference
// of their densities. Off-diagonal terms become links across corners, and strong ones links to
// farther points, so that no conductance is negative.
#pragma once

#include <algorithm>
#include <vector>

#include "mesh/geometry.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

/// The most cells that a step goes along any direction.
inline int length_of(const Index& step) {
  return std::max({std::abs(step[0]), std::abs(step[1]), std::abs(step[2])});
}

/// All ranks call every function but the accessors.
class Conductances {
 public:
  /// From each point to the one that lies a step away. The ghosts are filled, and a link with an
  /// end beyond a wall has zero.
  struct Links {
    Index step;
    CellArray conductance;
  };

  /// Between the grid points at order 4, and otherwise between the cells' centres. Each is the
  /// harmonic mean, over its link, of that direction's part of the diffusion tensor in the mesh's
  /// index. Unless the chart is separable, the mesh's halo must be all of its ghosts.
  Conductances(const Mesh& mesh, const Geometry& geometry, int order);

  /// The mean share of the conductance that is there only to keep all links positive. It is zero
  /// but beside walls, and where the tensor needs longer links than the halo allows.
  double distortion(const CellArray& masses) const;
  /// Of a value for each link of one kind, as the conductances' are.
  void fill_ghosts(const Index& step, CellArray& values) const;

  /// The first ones cross the faces, one for each direction.
  const std::vector<Links>& links() const { return links_; }
  bool inside(const Index& cell) const { return open_.contains(cell); }
  int order() const { return order_; }

 private:
  class Builder;

  const Mesh& mesh_;
  int order_;
  Block open_;  // the cells, and the ghosts that are not beyond a wall
  std::vector<Links> links_;
  CellArray distortion_;  // empty if there is none
};

/// The point masses of the density 1 in θ, with their ghosts filled. All ranks call it.
CellArray point_weights(const Mesh& mesh, const Geometry& geometry);

}  // namespace mirrorflow
