#pragma once

#include "finite_volume/fokker_planck.hpp"
#include "finite_volume/mesh_means.hpp"
#include "finite_volume/stepper_state.hpp"
#include "mirrorflow/run.hpp"

namespace mirrorflow {

/// The history's row, from sums over a state that a step's first stage takes in its own pass.
class RowSums {
 public:
  RowSums(const Case& problem, RightHandSide& rhs, const MeshEnergy& energy);

  void restart();
  void add(const Block& tile, ConstView masses);
  /// To which the pass adds those that need the velocity.
  CellSums& cells() { return cells_; }
  void finish(const CellArray& masses, Reduction& reduction);
  /// In place of such a pass, for a state of point masses. All ranks call it.
  void take_points(const CellArray& cell_masses, const CellArray& point_masses,
                   const FokkerPlanck::Measures& measures);

  /// All ranks call it. Throws SolverFailure if the energy is not finite.
  Record record(const StepperState& state, bool steady);

  const MeshMeans& means() const { return means_; }
  /// It joins the reduction of the sums, unless it is null.
  void set_poll(Poll* poll) { poll_ = poll; }

 private:
  const Case& problem_;
  RightHandSide& rhs_;
  const MeshEnergy& energy_;
  MeshMeans means_;
  Poll* poll_ = nullptr;

  CellSums cells_;
  double minus_least_density_ = 0;
  double external_energy_ = 0;
  std::optional<double> free_energy_;  // unless it is made of the other sums
  double at_walls_ = 0;
  std::vector<double> moment_sums_;
  std::vector<double> mean_sums_;
};

}  // namespace mirrorflow
