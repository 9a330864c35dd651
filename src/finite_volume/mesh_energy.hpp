#pragma once

#include <optional>

#include "finite_volume/fluxes/cell_energy.hpp"
#include "finite_volume/right_hand_side.hpp"
#include "finite_volume/velocity/external_potential.hpp"

namespace mirrorflow {

inline bool holds_point_values(const Case& problem) {
  return holds_point_values(problem.model(), problem.scheme.order);
}

/// Whether the drift is the gradient of a Φ whose values fit together across the mesh's seams. A
/// prescribed velocity need not be a gradient, and a unit need not be periodic.
inline bool has_potential_values(const Case& problem) {
  return !problem.model().flow && !(problem.model().data && problem.domain().any_periodic());
}

/// Whether the noise differs between the sides that are joined, where the splitting is then only of
/// first order.
inline bool noise_jumps_at_seam(const Case& problem) {
  return problem.model().energy.temperature > 0 && problem.domain().any_periodic() &&
         !problem.model().potential->quadratic();
}

/// A case's free energy on the cells. Its coupled part comes from the velocity's own tables, and
/// leaves the velocity out of date.
class MeshEnergy final : public CellEnergy {
 public:
  MeshEnergy(const Case& problem, RightHandSide& rhs);

  void set_time(double time) override;
  double temperature() const override { return temperature_; }
  const CellArray& external() const override { return external_.value().values(); }
  double couple(const CellArray& masses, CellArray& potential) override {
    return rhs_.couple(masses, time_, potential);
  }
  bool coupled() const override {
    return problem_.model().data || problem_.model().energy.interaction;
  }
  bool scheduled() const override { return problem_.model().energy.scheduled(); }
  bool falls() const override;

  /// Without noise it is there only if it may have a jump or a tilt.
  const std::optional<ExternalPotential>& external_potential() const { return external_; }
  /// Whether the upwind scheme would miss a part of the drift.
  bool needs_values() const;

 private:
  const Case& problem_;
  RightHandSide& rhs_;
  std::optional<ExternalPotential> external_;
  double time_ = 0;
  double temperature_ = 0;
};

}  // namespace mirrorflow
