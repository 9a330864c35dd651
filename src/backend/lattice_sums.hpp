#pragma once

#include "backend/backend.hpp"
#include "backend/node_table.hpp"

namespace mirrorflow {

/// The sums through a lattice of the weights, on the CPU. Those over the examples are taken only at
/// the nodes that some point uses, and from a table. A unit is linear in its amplitude, which so
/// needs no axis. The ranks divide the nodes among them.
///
/// Before `start` the lattice is laid over the points, in the three steps below. Their outcome does
/// not depend on the number of ranks. The blocks must then be the examples, in order.
class LatticeSums final : public Backend {
 public:
  /// Null for a unit whose derivatives have no known bound, or with more than three weights, and
  /// for points that are too few to be quicker than the `rival` cost. `tolerance` bounds the error
  /// of each example's term, relative to that term's largest value. It keeps a reference to the
  /// examples.
  static std::unique_ptr<LatticeSums> of(const Unit& unit, const Samples& examples,
                                         double tolerance, const Workload& workload, int rank,
                                         const Cost& rival);

  /// How far the points reach down and up each axis. The caller takes the largest of all ranks.
  std::vector<double> reach_of(const Points& thetas) const;
  /// A byte for each node, which is 1 if these points use it, and none if the nodes are too many.
  /// The caller joins those of all ranks.
  std::span<unsigned char> mark_nodes(std::span<const double> reach, const Points& thetas);
  /// Sets the cost, and says whether that beats the rival's.
  bool select_nodes();

  /// For a cloud of points whose width is not yet known.
  Cost usual_cost() const;

  std::size_t block_rows(bool /*keep*/) const override { return layout_.count; }
  void predict(Inputs block, std::span<double> sums, bool keep) override;
  void pull_back(std::span<const double> coefficients, Points& velocities) override;
  void finish(Points& velocities) override;
  std::span<double> node_masses() override { return node_masses_; }
  std::span<double> node_velocities() override { return node_velocities_; }

 private:
  LatticeSums(UnitForm form, const Samples& examples, const Workload& workload, int rank,
              const Cost& rival);

  void prepare() override;
  void set_spacing(double derivative, double tolerance);
  void find_used_nodes();
  void choose_layout();
  Cost cost_of(double nodes, double used, double a_term) const;
  bool beats_rival(const Cost& own) const;

  UnitForm form_;
  const Samples& examples_;
  Workload workload_;
  int rank_;
  Cost rival_;
  bool may_round_ = false;       // the table, to single precision
  std::vector<double> spacing_;  // infinite along an axis in which the unit is linear
  NodeTable table_;

  // Of the lattice that was last laid.
  Lattice lattice_;
  NodeTable::Layout layout_;
  std::vector<unsigned char> marks_;
  std::vector<std::size_t> used_;  // places in the lattice
  std::vector<std::size_t> mine_;  // places in `used_`
  std::vector<NodeTable::Node> my_nodes_;
  std::size_t rows_done_ = 0;
  // At the used nodes. The velocities are for an amplitude of 1, one coordinate after the other.
  std::vector<double> node_masses_;
  std::vector<double> node_velocities_;
  std::vector<double> on_lattice_;  // only the used nodes' entries mean anything
};

}  // namespace mirrorflow
