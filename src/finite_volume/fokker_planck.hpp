#pragma once

#include <optional>

#include "finite_volume/fluxes/fitted_fluxes.hpp"
#include "finite_volume/mesh_energy.hpp"

namespace mirrorflow {

/// The equation with a temperature, discretised in space at order 4. Its unknowns are the point
/// masses of `point_masses.hpp`. All ranks call every function but the accessors.
class FokkerPlanck final : public CellEnergy {
 public:
  FokkerPlanck(const Case& problem, RightHandSide& rhs, MeshEnergy& energy);

  void set_time(double time) override;
  double temperature() const override { return energy_.temperature(); }
  const CellArray& external() const override { return energy_.external(); }
  double couple(const CellArray& masses, CellArray& potential) override;
  bool coupled() const override { return energy_.coupled(); }
  bool scheduled() const override;
  bool falls() const override { return energy_.falls(); }
  CellArray source(double time) const override;

  /// Whether the fluxes are the same for all masses and at all times.
  bool constant() const { return !coupled() && !scheduled(); }

  std::unique_ptr<FittedFluxes> make_fluxes() const;
  /// Sets them for these masses at that time.
  void update(const CellArray& masses, double time, FittedFluxes& fluxes);

  /// What the history needs of a state beside the field's own integrals.
  struct Measures {
    double free_energy = 0;
    double entropy = 0;
    double dissipation = 0;
    double turnover = 0;  ///< the gross flows out of the points, added up
  };
  /// Right after `update` for the same masses, unless the fluxes are `constant`. It leaves the
  /// field with those masses too.
  Measures measure(const CellArray& masses, double time, const FittedFluxes& fluxes);
  /// The masses that were last measured or coupled, as `correct_at_walls` leaves them.
  const CellArray& corrected_masses() const { return corrected_; }

  const Case& problem() const { return problem_; }
  /// The same energy, without the correction at the walls.
  CellEnergy& energy() const { return energy_; }
  RightHandSide& rhs() const { return rhs_; }
  const CellArray& weights() const { return weights_; }
  const Conductances& conductances() const { return conductances_; }

 private:
  void correct(const CellArray& masses);
  Measures sum_up(const CellArray& masses, const FittedFluxes& fluxes);

  const Case& problem_;
  const Mesh& mesh_;
  RightHandSide& rhs_;
  MeshEnergy& energy_;
  CellArray weights_;
  Conductances conductances_;
  std::optional<LinkDrift> drift_;
  CellArray corrected_;
  CellArray coupled_;  // that part of Φ
  double coupled_energy_ = 0;
  CellArray potential_;
  CellArray density_;
  CellArray logarithm_;
};

}  // namespace mirrorflow
