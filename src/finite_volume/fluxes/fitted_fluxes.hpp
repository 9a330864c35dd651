// The exponentially fitted flux of Scharfetter and Gummel (1969). Along a link of conductance c, on
// which Φ/τ rises by r, it is
//
//     τ c (B(r) ρ − B(−r) ρ′),    B(r) = r / (eʳ − 1).
//
// It vanishes exactly if ρ ∝ exp(−Φ/τ), and never runs against the fall of Φ + τ log ρ.
#pragma once

#include <vector>

#include "finite_volume/fluxes/conductance.hpp"

namespace mirrorflow {

/// All arrays that are passed in must have their ghosts filled. All ranks call every function that
/// is not const.
class FittedFluxes {
 public:
  /// The flux along each link of one kind is forward · ρ − backward · ρ′.
  struct Rates {
    Index step;
    CellArray forward;
    CellArray backward;
    CellArray response;  ///< its derivative by the rise of Φ
  };

  FittedFluxes(const Mesh& mesh, const Conductances& conductances);
  virtual ~FittedFluxes() = default;

  virtual void set_potential(const CellArray& potential, double temperature);
  const Conductances& conductances() const { return conductances_; }
  const std::vector<Rates>& rates() const { return rates_; }

  /// Adds `factor` times each cell's net inflow to `out`.
  virtual void add_inflow(double factor, const CellArray& density, View<double> out) const;
  /// The flux out of a cell, for a density of 1.
  double outflow_rate(const Index& cell) const;

  /// Prepares `add_response` for this density.
  virtual void linearise(const CellArray& density);
  /// The same as `add_inflow` for what a small change of Φ adds to the fluxes.
  virtual void add_response(double factor, const CellArray& change, View<double> out) const;

 protected:
  const Mesh& mesh_;
  const Conductances& conductances_;
  double temperature_ = 0;
  std::vector<Rates> rates_;
};

/// B(r).
double bernoulli(double rise);

}  // namespace mirrorflow
