#pragma once

#include <numeric>
#include <string>

#include "finite_volume/fluxes/implicit_step.hpp"
#include "mesh/geometry.hpp"

namespace mirrorflow {

/// Implicit steps of τ div(H⁻¹∇ρ), alone or with the whole drift div(ρH⁻¹∇Φ). For a step of any
/// length the mass is conserved, the density is not negative, and the free energy does not rise.
/// All ranks call each function.
class Diffusion {
 public:
  /// The mesh needs the halo that `Conductances` asks for.
  Diffusion(const Mesh& mesh, const Geometry& geometry, CellEnergy& energy);

  struct Outcome : ImplicitSolver::Outcome {
    double speed = 0;      ///< ‖∂ρ/∂t‖₁, the larger of the two stages'
    double variation = 0;  ///< the change of ∂ρ/∂t in unit time, over that
    bool first_order = false;
  };

  /// A step of order 2, which `safeguard` must follow before `result` is used. After a failure a
  /// shorter step may do.
  Outcome advance(const CellArray& masses, const Step& step, bool drift, CellArray& result);
  /// Cuts off negative masses up to the share `cut_off` of the step's change. If there are more, or
  /// the free energy has risen, it takes a backward Euler step instead. If that is no better, the
  /// failure has no reason.
  void safeguard(const CellArray& masses, const Step& step, bool drift, double cut_off,
                 CellArray& result, Outcome& outcome);
  ImplicitStep& steps() { return steps_; }

  struct Activity {
    double dissipation = 0;  ///< ∫ ρ ∇μᵀH⁻¹∇μ for μ = Φ + τ log ρ
    /// The net flows by diffusion across the faces of each direction, added up without their signs.
    std::vector<double> spreading{};
    /// The mean cell Péclet number of the drift that the diffusion does not balance, along the
    /// direction in which it is larger.
    double peclet = 0;
    double turnover = 0;  ///< the gross flows by diffusion, added up

    double total_spreading() const {
      return std::accumulate(spreading.begin(), spreading.end(), 0.0);
    }
  };
  /// With `drift` the dissipation is that of the fitted fluxes.
  void measure(const CellArray& masses, double time, bool drift);
  /// Of the masses that were last measured.
  const Activity& activity() const { return activity_; }

  /// Whether the drift depends on the masses, which makes the steps with it nonlinear.
  bool coupled() const { return energy_.coupled(); }
  const Conductances& conductances() const { return conductances_; }

 private:
  bool keeps_structure(const CellArray& masses, bool drift, double cut_off, CellArray& result);
  double free_energy(const CellArray& masses);

  const Mesh& mesh_;
  CellArray volumes_;
  CellEnergy& energy_;
  Conductances conductances_;
  FittedFluxes fluxes_;
  ImplicitStep steps_;
  CellArray potential_;
  Activity activity_;
};

}  // namespace mirrorflow
