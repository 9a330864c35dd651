#pragma once

#include <vector>

#include "mesh/mesh.hpp"
#include "model/energy.hpp"

namespace mirrorflow {

/// U = λ‖θ‖²/2 + V at the cells, and what no gradient of it shows: its jumps, and its tilt around a
/// periodic axis. All ranks call every function but the accessors.
class ExternalPotential {
 public:
  /// At time zero, and at one of the given points in each cell. Throws InputError where U is not
  /// finite.
  ExternalPotential(const Mesh& mesh, const Energy& energy, const GridLines& points);

  void set_time(double time);

  /// With the ghosts filled. Beyond a seam they carry on with U's tilt.
  const CellArray& values() const { return values_; }
  /// Whether U changes once around a periodic axis, so that it drives a current.
  bool tilted() const { return tilted_; }
  bool has_jumps() const { return has_jumps_; }
  /// Whether the difference across a seam is taken as a jump, as it is beside other jumps.
  bool jumps_at_seam() const { return jumps_at_seam_; }
  double mass_at_jumps(const CellArray& masses) const;

 private:
  void evaluate(double time);
  double value_at(const Point& point) const;
  bool holds_jump(const Index& cell) const;
  double gibbs_mean(const Index& cell) const;
  void continue_across_seams();

  const Mesh& mesh_;
  const Energy& schedule_;
  Points thetas_;
  Energy energy_;  // at the time of the values
  CellArray values_;
  CellArray jumps_;  // 1 in the cells that hold one, if U may have any
  bool has_jumps_ = false;
  bool jumps_at_seam_ = false;
  bool tilted_ = false;
};

}  // namespace mirrorflow
