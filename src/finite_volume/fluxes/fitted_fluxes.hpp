// Exponentially fitted fluxes between points, of order 2 or 4. Along each kind of link, with the
// rise P of Φ/τ, the conductance k and differences δ from link to link,
//
//     κ = ((P/2) coth(P/2) − 1) / P²        C = τ k exp(κ (δP + P δ log k))
//     F = a ρ − b ρ′                        a = C B(P),  b = C B(−P)
//     G = F − m (1 − δm) δF + (m² + κ − 1/6) δ²F.
//
// At order 2 it is F with C = τ k, the flux of Scharfetter and Gummel (1969). That is the true
// flux's mean over the link under the weight exp(Φ/τ) / k, whose centre lies at m ≈ κP, and G
// undoes that mean. As P grows, G becomes the upwind flux of third order. Beside a jump of Φ or k,
// and on request, G takes the symmetric form
//
//     G = F + a q − b q′                    q = κ δF / (τ k),
//
// which is of order 4 too, and has real eigenvalues. All of these vanish on the Gibbs state.
#pragma once

#include <memory>

#include "finite_volume/fluxes/link_drift.hpp"
#include "finite_volume/fluxes/point_kernels.hpp"

namespace mirrorflow {

/// A density here is a mass over its weight, and the order is that of the conductances. Arrays that
/// are passed in must have their ghosts filled. All ranks call every function but the accessors.
class FittedFluxes {
 public:
  /// `drift` may be null, and its time must be set before the potential is. With `open_seams`, Φ
  /// need not be periodic, and its difference across a seam is taken as a tilt.
  FittedFluxes(const Mesh& mesh, const Conductances& conductances, const CellArray& weights,
               const LinkDrift* drift, bool open_seams);

  void set_potential(const CellArray& potential, double temperature);
  /// At order 2 the flux is F, which keeps every density positive. It applies at once.
  void set_terms(FluxTerms terms);

  /// Adds `factor` times each point's net inflow to `out`.
  void add_inflow(double factor, const CellArray& density, View<double> out) const;
  /// Prepares `add_response` for this density.
  void linearise(const CellArray& density);
  /// The same as `add_inflow` for what a small change of Φ adds to the fluxes.
  void add_response(double factor, const CellArray& change, View<double> out) const;

  const Conductances& conductances() const { return conductances_; }
  const Mesh& mesh() const { return mesh_; }
  const CellArray& weights() const { return weights_; }
  /// In the order of the conductances' links.
  const std::vector<LinkArrays>& kinds() const { return kinds_; }
  /// The flux F out of each point, for a density of 1.
  void find_outflow_rates(CellArray& rates) const;

  /// ∂ρ/∂t. It fills the density's ghosts.
  void rate(CellArray& density, CellArray& out) const;
  /// With that map. The ghosts of `term.current` must be filled, unless the reach is zero.
  void add_term(const SeriesTerm& term) const {
    kernels_.add_series_term(mesh_.cells(),
                             LinkKinds(on_device_).first(term.reach != 0 ? kinds_.size() : 0),
                             inverse_weights_.view(), term);
  }
  /// A bound on the eigenvalues of that map, which is infinite if Φ or the drift is not finite.
  double spectral_radius() const;
  /// The L1 norm of a density.
  double size_of(const CellArray& density) const;

  /// A point's true density over the one that its weight gives. It is 1 but along the walls, whose
  /// end correction follows the slope of Φ.
  const CellArray& wall_factors() const { return shrink_; }
  /// Those of `PointKernels::sum_links`, on this rank.
  std::array<double, 2> sums(const CellArray& density, const CellArray& logarithm) const {
    return kernels_.sum_links(mesh_.cells(), on_device_, density.view(), logarithm.view());
  }

 private:
  void find_walls();
  void open_seams();
  void weigh_walls();
  void add_curl_at_walls();
  void weigh();

  const Mesh& mesh_;
  const Conductances& conductances_;
  const PointKernels& kernels_;
  const CellArray& weights_;
  const LinkDrift* drift_;
  bool open_seams_;
  FluxTerms terms_;
  double temperature_ = 0;
  std::vector<PointWall> walls_;
  std::vector<DeviceArray> wall_numbers_;
  CellArray inverse_weights_;
  CellArray potential_;
  CellArray shrink_;
  std::vector<std::array<CellArray, 7>>
      storage_;  // each kind's weights, forward, backward and rise
  std::vector<LinkArrays> kinds_;
  std::pmr::vector<LinkArrays> on_device_;  // a copy
  std::array<CellArray, 5> fit_;
  // For the implicit solver.
  mutable CellArray scratch_;
  CellArray linearised_;
  CellArray linearised_inflow_;
  double typical_potential_ = 0;  // the mean of |Φ| under that density
  std::unique_ptr<FittedFluxes> shifted_;
};

}  // namespace mirrorflow
