#pragma once

#include "finite_volume/fluxes/exponential.hpp"
#include "finite_volume/fluxes/step.hpp"
#include "finite_volume/fokker_planck.hpp"

namespace mirrorflow {

/// Krogstad's (2005) exponential Runge–Kutta method of order 4. It integrates the fluxes of the
/// step's start exactly, and their change by four stages. With no linear part it is the classical
/// explicit method, and with constant fluxes it is exact. All ranks call every function.
class ExponentialStep {
 public:
  /// The series are summed to `tolerance`.
  ExponentialStep(FokkerPlanck& equation, double tolerance);

  /// `frozen` are the fluxes of these masses, and must stay so until the next call.
  void start_from(const CellArray& masses, double time, const FittedFluxes& frozen);
  double spectral_radius() const { return radius_; }
  /// ‖∂ρ/∂t‖₁ at the start, and the same of ∂²ρ/∂t² under the frozen fluxes.
  double speed() const { return speed_; }
  double acceleration();

  /// False if a series fails. `moving` are set for each stage.
  bool take(const Step& step, bool exponential, FittedFluxes& moving, CellArray& result);
  /// The gap, in L1, to the method of order 3 that takes its last stage from the result, for which
  /// `moving` must have been set.
  double error(const Step& step, const FittedFluxes& moving);

  /// The products with the fluxes since the last call.
  long take_count() { return series_.take_count(); }

 private:
  CellArray source_at(double time) const;
  bool integrate(const Step& step, double time, std::initializer_list<const CellArray*> forcing,
                 double tolerance);
  void advance_to(CellArray& masses);
  void find_remainder(double time, const FittedFluxes& moving, CellArray& remainder);

  FokkerPlanck& equation_;
  const Mesh& mesh_;
  double tolerance_;
  Exponential series_;
  const CellArray* masses_ = nullptr;
  const FittedFluxes* frozen_ = nullptr;
  double radius_ = 0;
  double speed_ = 0;
  bool exponential_ = true;
  // All these are densities, or their rates.
  CellArray slope_, change_, density_, linear_, quadratic_, scratch_;
  CellArray source_;  // at the start, if there is one
  std::array<CellArray, 3> remainders_;
};

}  // namespace mirrorflow
