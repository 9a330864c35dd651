#pragma once

#include <vector>

#include "finite_volume/fluxes/conductance.hpp"
#include "model/flow.hpp"

namespace mirrorflow {

/// The integral of v · dθ along each link between grid points, for a prescribed velocity v. It acts
/// on the link as a fall of Φ would, so v need not be a gradient. All ranks call every function
/// that is not const.
class LinkDrift {
 public:
  LinkDrift(const Mesh& mesh, const Conductances& conductances, const PrescribedFlow& flow);

  void set_time(double time);
  /// For each kind of link, with the ghosts filled.
  const std::vector<CellArray>& falls() const { return falls_; }

 private:
  void integrate(const Conductances::Links& links, CellArray& falls) const;

  const Mesh& mesh_;
  const Conductances& conductances_;
  const PrescribedFlow& flow_;
  Points points_;
  std::vector<CellArray> thetas_;  // which go on across a seam
  std::vector<CellArray> velocities_;
  std::vector<CellArray> falls_;
  double time_ = -1;
};

}  // namespace mirrorflow
