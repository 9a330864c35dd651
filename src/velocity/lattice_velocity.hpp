#pragma once

#include <optional>

#include "backend/curvature.hpp"
#include "backend/node_table.hpp"
#include "core/communicator.hpp"

namespace mirrorflow {

/// The risk's velocity through a lattice of the weights. The sums over the examples are taken only
/// at the nodes that some point uses, and from a table. A unit is linear in its amplitude, which so
/// needs no axis.
class LatticeVelocity {
 public:
  /// Empty for a unit whose derivatives have no known bound, or with more than three weights.
  /// `tolerance` bounds the error of each example's term, relative to that term's largest value.
  /// It keeps references to the loss and the examples.
  static std::optional<LatticeVelocity> of(const Unit& unit, const Loss& loss,
                                           const Samples& examples, double tolerance);

  /// Adds it and the curvature, for `total` points over all ranks, which all call it. The
  /// predictions are the points' own if they come in empty. False, with nothing changed, if the
  /// direct sum is quicker. That does not depend on the number of ranks. `direct_cost` is that of
  /// one of its terms, over that in double precision.
  bool add(const Points& thetas, std::span<const double> masses, std::size_t total,
           const Communicator& ranks, std::vector<double>& predictions, Points& velocities,
           Curvature* curvature, double direct_cost = 1);

 private:
  LatticeVelocity(const UnitForm& form, const Loss& loss, const Samples& examples,
                  double tolerance);

  std::optional<Lattice> lattice_round(const Points& thetas, double most_nodes,
                                       const Communicator& ranks) const;
  void find_used_nodes(const Lattice& lattice, const Points& thetas, const Communicator& ranks);
  NodeTable::Layout layout_for(const Lattice& lattice) const;
  std::vector<double> my_node_masses(const Lattice& lattice, const Points& thetas,
                                     std::span<const double> masses, const Communicator& ranks);
  std::vector<double> node_sums(NodeTable::Layout layout, std::span<const double> node_masses,
                                const Communicator& ranks, std::vector<double>& predictions);
  void interpolate(const Lattice& lattice, std::span<const double> sums, const Points& thetas,
                   Points& velocities, Curvature* curvature);

  UnitForm form_;
  const Loss* loss_;
  const Samples* examples_;
  double tolerance_;
  std::vector<double> spacing_;  // infinite along an axis in which the unit is linear
  NodeTable table_;

  // Of the last call.
  std::vector<std::size_t> used_;  // places in the lattice
  std::vector<std::size_t> mine_;  // places in `used_`
  std::vector<NodeTable::Node> my_nodes_;
  std::vector<double> on_lattice_;  // only the used nodes' entries mean anything
};

}  // namespace mirrorflow
