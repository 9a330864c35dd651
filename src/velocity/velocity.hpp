// The velocity v = −∇Φ that weighted points give each other. Φ is the first variation of the
// energy: Σ w ∂₂ℓ(y, h(x)) σ(x, θ) + λ‖θ‖²/2 + V(θ) + (W ∗ ρ)(θ). A case may also prescribe v.
#pragma once

#include <memory>
#include <vector>

#include "backend/curvature.hpp"
#include "core/communicator.hpp"
#include "core/phases.hpp"
#include "input/case.hpp"
#include "model/interaction_kernel.hpp"
#include "velocity/point_set.hpp"

namespace mirrorflow {

class CoupledTerm;
class GivenTerm;

/// How the sums over the points and the data are taken.
struct Summation {
  std::size_t points;  ///< of a set, over all the ranks, which have even shares
  Communicator ranks = Communicator::self();
  std::vector<Samples> examples{};  ///< one list for all the sets, or one for each
  double interpolation = 0;  ///< the relative error allowed to a lattice or to single precision
  double step = 0;           ///< by which the interaction is softened: see `InteractionKernel`
  Phases* phases = nullptr;
  bool full_precision = false;  ///< forbids single precision, even if the case asks for it
  /// If the precision is to be chosen as for a larger set, its points.
  std::size_t run_points = 0;
  Device device{};  ///< of the points
};

/// What is special about one evaluation.
struct Request {
  int set = 0;                     ///< whose examples are summed
  Curvature* curvature = nullptr;  ///< gets each term's part
  bool direct = false;             ///< forbids the lattice and single precision
  /// h at the examples, in place of the points' own.
  std::span<const double> predictions{};
  /// Of the interaction, in place of the points themselves. Its energy is then not found.
  const Samples* partners = nullptr;
  /// A unit's kinks are taken at these θ, so that v is smooth in a small move away from them.
  const Points* kinks_at = nullptr;
};

/// Random examples and one random point, which stand for the sums over all of them.
struct Draw {
  Samples examples;
  std::vector<double> partner{};
};

/// A sum of terms: see terms.hpp. All ranks call the functions that are not const.
class Velocity {
 public:
  /// Keeps a reference to the case. Throws InputError.
  Velocity(const Case& problem, Summation summation);
  ~Velocity();

  /// Sets the velocities and what comes with them, from the masses and θ. Returns the seconds
  /// that a nominal core would take for the points of all the ranks.
  double evaluate(double time, PointSet& set, const Request& request = {});
  /// A forecast of those for a set of any size. `direct` is as in a `Request`.
  double seconds(std::size_t points, bool direct, bool curved) const;

  /// Adds `weight` times the terms that do not depend on the density.
  void add_given(double time, double weight, const Points& thetas, Points& sums) const;
  /// Adds `weight` times an unbiased estimate of the others, for points of equal mass.
  void add_estimate(Draw& draw, double weight, const Points& thetas, Points& sums);

  bool shares_examples() const { return summation_.examples.size() <= 1; }
  const Samples& examples(int set) const {
    return summation_.examples[shares_examples() ? 0 : set];
  }

 private:
  const Summation summation_;
  std::vector<std::unique_ptr<GivenTerm>> given_;
  std::vector<std::pair<Phase, std::unique_ptr<CoupledTerm>>> coupled_;
};

/// The case's interaction, which is softened for that step.
InteractionKernel interaction_kernel(const Case& problem, double step = 0);

/// The `total` points of all the ranks, as rows that are weighted by their masses. This rank's come
/// from the `first` on. All ranks call it.
Samples gathered(const Points& thetas, std::span<const double> masses, std::size_t first,
                 std::size_t total, const Communicator& ranks);

/// Adds `weight` times −∇(λ‖θ‖²/2 + V).
void add_external_velocity(const Energy& energy, const Points& thetas, double weight, Points& sums);

/// Σ mass · (λ‖θ‖²/2 + V) over this rank's points.
double external_energy(const Energy& energy, const PointSet& set);

}  // namespace mirrorflow
