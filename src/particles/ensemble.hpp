#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/communicator.hpp"
#include "field/point_velocity.hpp"
#include "particles/lbfgs.hpp"
#include "particles/local_metric.hpp"
#include "particles/random.hpp"
#include "particles/sampler.hpp"
#include "particles/schedule_rule.hpp"
#include "particles/training.hpp"

namespace mirrorflow {

/// A finite ensemble under training, with its units shared among the ranks. With a fresh sample
/// at each step, mirror descent is eq. (9) of the paper:
///   ∇ψ(θᵢ) ← ∇ψ(θᵢ) − (step / width) ∂₂ℓ(y, h(x)) ∇σ(x, θᵢ).
class Ensemble {
 public:
  /// Draws the start. Keeps a reference to the case. All ranks call it.
  Ensemble(const Case& problem, const Sampler& sampler, const Training& training,
           const Communicator& ranks);

  /// Trains until `updates` have been made in all. All ranks call it. Throws RunError, after which
  /// the units are of no use.
  void advance_to(long updates);
  /// The updates that take some milliseconds.
  long burst() const;

  /// As those of a `Method`.
  Json save(const std::filesystem::path& file);
  bool restore(const std::filesystem::path& file, const Json& description);

  const Case& problem() const { return problem_; }
  const Communicator& ranks() const { return ranks_; }
  std::size_t width() const { return training_.width; }
  long updates() const { return updates_; }
  /// At the present time.
  const Energy& energy() const;

  /// This rank's units, which are numbered from `first`.
  std::size_t first() const { return first_; }
  const Points& thetas() const { return thetas_; }
  Points omegas() const;
  /// The θ of any unit, on every rank. All ranks call it.
  std::vector<double> unit(const Points& thetas, std::size_t number) const;
  /// This rank's noisy moves that were not made, because they would have left the domain.
  long held_back() const { return held_back_; }
  /// The updates after which L-BFGS could lower the energy no further, if that has happened.
  std::optional<long> converged_after() const { return converged_after_; }

 private:
  std::vector<std::span<double>> stored_arrays();
  void add_forces(const Points& thetas, double scale, Points& sums);
  std::vector<double> random_partner(const Points& thetas, int sample) const;
  double learning_rate() const;
  void mirror_update();
  void guard_domain();
  void wrap();
  void fault(std::size_t unit, const std::string& what);
  void require_healthy();

  const Case& problem_;
  const Potential& potential_;
  Training training_;
  Communicator ranks_;
  Random random_;
  std::size_t first_;
  bool guarded_;
  Points thetas_;
  Points omegas_;
  Points work_;
  Points previous_omegas_;
  std::vector<double> input_;
  std::vector<double> uniforms_;
  PointVelocity velocity_;
  ScheduleRule schedule_;
  std::optional<LocalMetric> metric_;
  std::unique_ptr<Lbfgs> lbfgs_;
  std::optional<long> converged_after_;
  mutable Energy scheduled_energy_;
  long updates_ = 0;
  long held_back_ = 0;
  std::optional<std::pair<long, std::string>> fault_;  // the first on this rank, with its update
};

/// What to tell the user if some of the moves were held back.
Diagnostic held_back_warning(double held, double moves);

}  // namespace mirrorflow
