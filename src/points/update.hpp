// The steppers of a training. Each moves this rank's share of the units by one update.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "points/training.hpp"
#include "velocity/point_set.hpp"

namespace mirrorflow {

/// What has happened on this rank in the updates so far.
struct UpdateLog {
  struct Fault {
    long update;
    std::size_t unit;  ///< among this rank's
    std::string what;
  };

  long updates = 0;
  long held_back = 0;  ///< noisy moves that were not made, since they would have left the domain
  std::optional<long> converged_after{};  ///< if no update can lower the energy any more
  std::optional<Fault> fault{};           ///< the first
};

/// All ranks call every function.
class Update {
 public:
  virtual ~Update() = default;

  /// Makes the update that follows `log.updates` others.
  virtual void take(PointSet& units, UpdateLog& log) = 0;

  /// The arrays beside θ on which the next update depends. A checkpoint holds them, with `state`.
  virtual std::vector<Points*> memory(PointSet& units) = 0;
  virtual Json state() const { return Json::object(); }
  /// Takes the state from a checkpoint's description. `resume` follows once the arrays are read.
  virtual void set_state(const Json& /*description*/) {}
  virtual void resume(const PointSet& /*units*/) {}
};

// Each keeps a reference to the case. Only the first keeps ω up to date.

/// Stochastic mirror descent. With a fresh sample at each update, it is eq. (9) of the paper:
///   ∇ψ(θᵢ) ← ∇ψ(θᵢ) − (step / width) ∂₂ℓ(y, h(x)) ∇σ(x, θᵢ).
/// With a temperature it is an Euler–Maruyama step of dω = v dt + √(2τH) dB.
std::unique_ptr<Update> mirror_update(const Case& problem, const Training& training,
                                      const PointSet& units, const Communicator& ranks);

/// The optimizers that estimate a metric H as they go, in place of a potential. All are one update:
///   θ ← θ − α H⁻¹ ∇f(θ + γ Δ) + β H⁻¹ H′ Δ,
/// where Δ is the last move and H′ the last metric.
std::unique_ptr<Update> local_metric_update(const Case& problem, const Training& training,
                                            const PointSet& units, const Communicator& ranks);

/// Minimises the energy on the full batch, by PETSc's limited-memory BFGS matrix and TAO's line
/// search of Moré and Thuente: Nocedal and Wright (2006), algorithm 7.5.
std::unique_ptr<Update> lbfgs_update(const Case& problem, const Training& training,
                                     const PointSet& units, const Communicator& ranks);

}  // namespace mirrorflow
