#pragma once

#include <memory>

#include "case/case.hpp"
#include "mesh/geometry.hpp"
#include "mesh/state_vector.hpp"
#include "transport/conductance.hpp"

namespace mirrorflow {

/// τ div(H⁻¹∇ρ), advanced implicitly. It can also carry the drift of the external potential U, in
/// Scharfetter–Gummel fluxes, whose steady state is exactly exp(−U/τ). All ranks call each
/// function.
class Diffusion {
 public:
  /// An automatic `drift` is settled by how well the mesh resolves U/τ where the masses are.
  Diffusion(const Mesh& mesh, const Geometry& geometry, const Energy& energy, const Plane& masses,
            Drift drift);
  ~Diffusion();

  Drift drift() const { return drift_; }

  /// Whether no conductance is negative, which is when the density is sure to stay non-negative.
  bool monotone() const { return monotone_; }

  struct Outcome {
    long iterations = 0;   ///< of the linear solver
    double speed = 0;      ///< ‖∂ρ/∂t‖₁, the larger of the two stages'
    double variation = 0;  ///< the change of ∂ρ/∂t in unit time, over that
  };
  /// Puts the masses after a step in `result`. Throws SolverFailure if a solve does not converge.
  Outcome advance(StateVector& masses, double step, StateVector& result);

  struct Activity {
    double dissipation = 0;  ///< ∫ ρ ∇μᵀH⁻¹∇μ for μ = Φ + τ log ρ
    double rate = 0;         ///< about the share of the mass that crosses a face in unit time
  };
  Activity activity(const Plane& masses, Plane first_variation) const;

  /// The steps that were retaken at first order to keep the density non-negative.
  long first_order_steps() const { return first_order_steps_; }
  void set_first_order_steps(long count) { first_order_steps_ = count; }

 private:
  struct System;
  Plane densities(const Plane& masses) const;
  bool resolves_external(Plane masses) const;
  void assemble();

  const Mesh& mesh_;
  const Geometry& geometry_;
  double temperature_;
  Drift drift_;
  Conductances conductances_;
  Plane external_;  // U/τ, or zero if the transport carries that drift
  bool monotone_ = true;
  long first_order_steps_ = 0;
  std::unique_ptr<System> system_;
};

}  // namespace mirrorflow
