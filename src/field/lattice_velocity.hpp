#pragma once

#include <optional>

#include "field/lattice_kernels.hpp"
#include "field/risk_velocity.hpp"

namespace mirrorflow {

/// The risk's velocity through a lattice round the points. The sums over the examples are taken at
/// its nodes, which pays where those are fewer than the points. All ranks call every function.
class LatticeVelocity {
 public:
  /// Empty for a unit whose derivatives have no known bound, or with more than three parameters.
  /// `tolerance` bounds the error of each example's term, relative to that term's largest value.
  static std::optional<LatticeVelocity> of(const Unit& unit, const Samples& examples,
                                           double tolerance);

  /// The lattice for these points, `total` over all ranks, if it is quicker than the direct sum.
  std::optional<Lattice> plan(const Points& thetas, std::size_t total,
                              const Communicator& ranks) const;

 private:
  std::size_t examples_ = 0;
  std::vector<double> spacing_;  // infinite along an axis in which the unit is linear
};

/// As `RiskVelocity::add`. The predictions are the points' own if they come in empty.
void add_through_lattice(const Lattice& lattice, RiskVelocity& risk, const Samples& examples,
                         const Points& thetas, std::span<const double> masses,
                         const Communicator& ranks, std::vector<double>& predictions,
                         Points& velocities, Curvature* curvature);

}  // namespace mirrorflow
