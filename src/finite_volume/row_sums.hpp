#pragma once

#include "finite_volume/mesh_means.hpp"
#include "finite_volume/stepper.hpp"
#include "mirrorflow/run.hpp"

namespace mirrorflow {

/// The history's row, from sums that the stepper has taken in its pass over a state.
class RowSums final : public StageSums {
 public:
  RowSums(const Case& problem, RightHandSide& rhs, const MeshEnergy& energy);

  void restart() override;
  void add(const Block& tile, ConstView masses) override;
  CellSums& cells() override { return cells_; }
  void finish(const CellArray& masses, Reduction& reduction) override;

  /// For the stepper's present state, whose cells have these masses. All ranks call it. Throws
  /// SolverFailure if the energy is not finite.
  Record record(const Stepper& stepper, const CellArray& masses);

  const MeshMeans& means() const { return means_; }
  /// It joins the reduction of the sums, unless it is null.
  void set_poll(Poll* poll) { poll_ = poll; }

 private:
  void sum_points(const FokkerPlanck& equation, const CellArray& masses);

  const Case& problem_;
  RightHandSide& rhs_;
  const MeshEnergy& energy_;
  MeshMeans means_;
  Poll* poll_ = nullptr;

  CellSums cells_;
  double minus_least_density_ = 0;
  double external_energy_ = 0;
  double at_walls_ = 0;
  std::vector<double> moment_sums_;
  std::vector<double> mean_sums_;
};

}  // namespace mirrorflow
