// The velocity v = −∇Φ that weighted points give each other, term by term. Φ is the first variation
// of the energy: Σ w ∂₂ℓ(y, h(x)) σ(x, θ) + λ‖θ‖²/2 + V(θ) + (W ∗ ρ)(θ).
#pragma once

#include <optional>
#include <vector>

#include "case/case.hpp"
#include "core/communicator.hpp"
#include "field/pair_kernel.hpp"

namespace mirrorflow {

/// The points that make up the density: on each rank the first `masses.size()` of its points, each
/// with its mass over `total`. Any further points are only carried along.
struct Sources {
  std::vector<double> masses;
  double total = 1;
  Communicator ranks = Communicator::self();
};

/// Each `add_` function adds `weight` times its term to `sums`.
class PointVelocity {
 public:
  /// Keeps a reference to the case. For `step`, see `PairKernel`.
  PointVelocity(const Case& problem, Sources sources, double step = 0);

  /// −∂₂ℓ(y, h(x)) ∇σ(x, θ) for one example. Returns h(x). All ranks call it.
  double add_example(Input x, double label, double weight, const Points& thetas, Points& sums);
  /// ∇σ at the last example.
  const Points& slopes() const { return slopes_; }
  /// −∇W(‖θ − partner‖).
  void add_partner(ConstVector partner, double weight, const Points& thetas, Points& sums);

  /// Every term, with a sum over the examples and over the pairs, or the prescribed velocity. It is
  /// for sources that all lie on this rank.
  Points operator()(const Samples& examples, const Points& thetas, double time);

 private:
  const Model& model_;
  Sources sources_;
  std::vector<double> values_;
  Points slopes_;
  std::optional<PairKernel> kernel_;
};

/// −∇(λ‖θ‖²/2 + V), which does not depend on the density.
void add_external_velocity(const Energy& energy, const Points& thetas, double weight, Points& sums);

/// `sums` += `factor` · `points`.
void add_multiple(double factor, const Points& points, Points& sums);

}  // namespace mirrorflow
