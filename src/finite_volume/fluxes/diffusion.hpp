#pragma once

#include <numeric>
#include <string>

#include "finite_volume/fluxes/implicit_solver.hpp"
#include "mesh/geometry.hpp"

namespace mirrorflow {

/// Implicit steps of τ div(H⁻¹∇ρ), alone or with the whole drift div(ρH⁻¹∇Φ). For a step of any
/// length the mass is conserved, the density is not negative, and the free energy does not rise.
/// All ranks call each function.
class Diffusion {
 public:
  /// The mesh needs the halo that `Conductances` asks for.
  Diffusion(const Mesh& mesh, const Geometry& geometry, CellEnergy& energy);

  struct Step {
    double time = 0;  ///< at its start
    double size = 0;
    bool drift = true;
  };
  struct Outcome {
    std::string failure{};  ///< why there is no result, if there is none. A shorter step may do
    long iterations = 0;    ///< of the linear solver
    double speed = 0;       ///< ‖∂ρ/∂t‖₁, the larger of the two stages'
    double variation = 0;   ///< the change of ∂ρ/∂t in unit time, over that
    bool first_order = false;
  };

  /// A step of order 2, which `safeguard` must follow before `result` is used.
  Outcome advance(CellArray& masses, const Step& step, CellArray& result);
  /// Cuts off negative masses up to the share `cut_off` of the step's change. If there are more, or
  /// the free energy has risen, it takes a backward Euler step instead.
  void safeguard(CellArray& masses, const Step& step, double cut_off, CellArray& result,
                 Outcome& outcome);
  Outcome backward_euler(CellArray& masses, const Step& step, CellArray& result);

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
  Activity activity(const CellArray& masses, double time, bool drift);

  /// Whether the drift depends on the masses, which makes the steps with it nonlinear.
  bool coupled() const { return energy_.coupled(); }
  const Conductances& conductances() const { return conductances_; }

 private:
  bool solve(CellArray& start, double time, double step, bool drift, CellArray& result,
             Outcome& outcome);
  bool keeps_structure(CellArray& masses, const Step& step, double cut_off, CellArray& result);
  double free_energy(const CellArray& masses);

  const Mesh& mesh_;
  const Geometry& geometry_;
  CellEnergy& energy_;
  Conductances conductances_;
  FittedFluxes fluxes_;
  ImplicitSolver solver_;
  CellArray stage_;
  CellArray potential_;
};

}  // namespace mirrorflow
