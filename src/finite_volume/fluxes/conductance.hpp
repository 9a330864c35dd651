// div(H⁻¹∇ρ) as a network: the flow between two linked cells is a conductance times the difference
// of their densities. Off-diagonal terms become links across corners, and strong ones links to
// farther cells, so that no conductance is negative.
#pragma once

#include <functional>
#include <map>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "mesh/mesh.hpp"

namespace mirrorflow {

/// The most cells that a step goes along any direction.
inline int length_of(const Index& step) {
  return std::max({std::abs(step[0]), std::abs(step[1]), std::abs(step[2])});
}

inline int squared_length(const Index& step) {
  return step[0] * step[0] + step[1] * step[1] + step[2] * step[2];
}

class Conductances {
 public:
  /// From each cell to the one that lies a step away. The ghosts are filled, and a link with an end
  /// beyond a wall has zero.
  struct Links {
    Index step;
    CellArray conductance;
  };

  /// The halo that the mesh must have.
  static int halo(const Chart& chart) {
    return chart.separable() ? 1 : longest_link(chart.dimension());
  }

  // All ranks call these.
  /// Between the cells' centres, to second order.
  explicit Conductances(const Mesh& mesh);
  /// The mean share of the conductance that is there only to keep all links positive. It is zero
  /// but beside walls, and where the tensor needs longer links than the halo allows.
  double distortion(const CellArray& masses) const;
  /// Of a value for each link of one kind: as the conductances' are, to a link's length or to
  /// `width`.
  void fill_ghosts(const Index& step, CellArray& values, int width = 0) const;

  /// The first ones cross the faces, one for each direction.
  const std::vector<Links>& links() const { return links_; }

  // For building links in another way.
  struct Unlinked {};
  Conductances(const Mesh& mesh, Unlinked none);
  /// Each kind of link costs several arrays, and in three dimensions the long ones are many.
  static int longest_link(int dimension) { return dimension == 2 ? ArrayLayout::ghosts : 2; }
  bool inside(const Index& cell) const { return open_.contains(cell); }
  bool spans(const Index& step, const Index& cell) const {
    return inside(cell + step) && inside(cell - step);
  }
  CellArray& conductances_along(const Index& step);
  /// Adds a share to one cell, for a kind of link.
  void add_share(const Index& step, const Index& cell, double share);
  // All ranks call these.
  /// Adds to each link the mean of those shares along it, and forgets them.
  void link_shares(const std::function<double(const CellArray& shares, const Index& step,
                                              const Index& cell)>& mean);
  /// For each cell.
  void set_distortion(CellArray shares);

 private:
  void link_neighbours();
  void lengthen_links();
  void drop_negative_links();

  const Mesh& mesh_;
  Block open_;  // the cells, and the ghosts that are not beyond a wall
  std::vector<Links> links_;
  std::map<Index, CellArray> shares_;  // by their step
  CellArray distortion_;
  bool distorted_ = false;
};

}  // namespace mirrorflow
