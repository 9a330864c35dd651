// The right-hand side of the characteristics: dω/dt = v = −∇Φ(θ), and d log π/dt = tr(H⁻¹∇²Φ).
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "backend/backend.hpp"
#include "input/case.hpp"
#include "points/characteristics/prediction_history.hpp"
#include "points/sampler.hpp"
#include "velocity/velocity.hpp"

namespace mirrorflow {

namespace passes {
struct Coefficients;
}

/// How many points there are, and how finely the data are summed.
struct PointResolution {
  int sets = 1;  ///< each of which moves under its own velocity
  std::size_t set_size = 1;
  int quadrature = 1;
  double interpolation = 0;  ///< the tolerance of the velocity through a lattice; 0 forbids one
  int first_scrambling = 0;
  bool same_points = false;     ///< whether all the sets start from that scrambling
  bool own_examples = false;    ///< whether each set has its own sample of the data
  bool full_precision = false;  ///< forbids single precision, even if the case asks for it
  std::size_t run_points = 0;   ///< of the run that these sets repeat, whose precision they take

  int scrambling(int set) const { return first_scrambling + (same_points ? 0 : set); }
};

/// Whether all the mass follows one characteristic.
inline bool is_one_point(const Model& model) {
  return model.initial->point() && model.energy.temperature == 0;
}

/// Whether the data are a distribution with too many inputs for a Gauss rule.
inline bool samples_data(const Model& model) {
  return model.data && !model.data->finite() && model.data->inputs() > most_tensor_inputs;
}

enum class Detail {
  velocity,
  metric,    ///< also the metric, from the same sums as for the Jacobian
  state,     ///< also the metric, and the curvature if there is a density to carry
  jacobian,  ///< also the metric and the curvature, with its diagonal
};

/// All ranks call the functions that take a set.
class Dynamics {
 public:
  /// Keeps references to the case and the phases. Throws InputError.
  Dynamics(const Case& problem, const PointResolution& resolution, const Communicator& ranks,
           Phases& phases);

  /// From now on the velocity is that of a stored path, and time runs backward from `from`.
  void retrace(const PredictionHistory& path, double from);

  /// Whether `Detail::jacobian` forbids the lattice and single precision, whose rounding a long
  /// implicit step magnifies.
  void set_exact_jacobian(bool exact) { exact_jacobian_ = exact; }

  /// A sample of the start as a set, on the case's device. It is not yet evaluated.
  PointSet place(Sampler::Sample sample) const;
  /// NaN for a point outside the mirror domain.
  Points thetas_of(const Points& omegas) const;
  void evaluate(double time, int index, PointSet& set, Detail detail);
  /// The velocity if an evaluated set's points were at other θ nearby. A unit's kinks stay where
  /// they were, so that the change is proportional to the move.
  Points nearby_velocity(double time, int index, const PointSet& set, Points thetas);
  /// Those of an evaluated set at the test rows, in the precision of its velocity.
  std::vector<double> test_predictions(const PointSet& set) const;

  const Case& problem() const { return problem_; }
  const Velocity& velocity() const { return velocity_; }
  const PointResolution& resolution() const { return resolution_; }
  const Communicator& ranks() const { return ranks_; }
  Phases& phases() const { return phases_; }

  bool shares_examples() const { return velocity_.shares_examples(); }
  const Samples& examples(int index) const { return velocity_.examples(index); }

  /// Whether some velocity has gone through a lattice since this was made.
  bool has_interpolated() const { return interpolated_; }

  /// What its evaluations since the last call, each with its share of a step, cost a nominal core.
  double take_seconds() { return std::exchange(seconds_, 0); }
  /// A forecast for one evaluation of a set, which may have another size. `direct` forbids a
  /// lattice and single precision.
  double seconds_an_evaluation(bool direct, std::size_t set_size = 0) const;

  bool depends_on_time() const;
  /// Where a step from `time` ends, short of `wanted` if a formula of t has a jump or a pulse.
  double step_end(double time, double wanted) const;
  /// Whether the velocity has jumps or is singular. Then `kink` is the key of the case
  /// that makes it so.
  bool kinked() const { return !kink_.empty(); }
  const std::string& kink() const { return kink_; }
  /// Whether points may rest on those: see resting_kinks.hpp.
  bool holds_on_kinks() const { return holds_on_kinks_; }
  /// Whether θ(ω) is infinitely steep on the axes, as under a power above 2.
  bool cusped() const { return exponent_at_zero(potential_) < 1; }
  bool smooth() const { return !kinked() && !cusped(); }
  bool noisy() const { return model_.energy.temperature > 0; }
  double temperature(double time) const;
  bool carries_density() const {
    return !kinked() && !noisy() && problem_.model().initial->has_density();
  }

  bool constant_metric() const { return constant_metric_.has_value(); }
  /// Of an evaluated set: at each point, or at one if it is constant.
  const InverseHessian& metric(const PointSet& set) const {
    return constant_metric_ ? *constant_metric_ : set.metric;
  }
  passes::Coefficients metric_diagonal(const PointSet& set) const;
  /// H⁻¹ times a vector at each point of an evaluated set.
  Points metric_times(const PointSet& set, const Points& vectors) const;
  /// log det H⁻¹ at each point of a set whose metric is known.
  DeviceArray log_determinants(const PointSet& set) const;
  /// Sets the metric from the set's θ and ω.
  void find_metric(PointSet& set) const;

 private:
  void find_thetas(const Points& omegas, Points& thetas) const;
  Points within_period(Points omegas) const;
  std::string find_kink() const;
  bool jumps_across_period() const;
  double seconds_beside_velocity(std::size_t set_size) const;

  const Case& problem_;
  const Model& model_;
  const Potential& potential_;
  PointResolution resolution_;
  Communicator ranks_;
  Phases& phases_;
  Velocity velocity_;
  double seconds_ = 0;
  bool interpolated_ = false;
  bool exact_jacobian_ = true;
  std::optional<InverseHessian> constant_metric_;
  DeviceArray constant_diagonal_;                              // on the points' device
  mutable std::array<std::unique_ptr<Backend>, 2> test_sums_;  // in double and in single precision
  bool any_omega_;
  std::optional<Region> period_;  // in θ if `period_in_theta_`, and otherwise in ω
  bool period_in_theta_ = false;
  std::vector<Formula> formulas_in_time_;
  std::string kink_;
  bool holds_on_kinks_;
  const PredictionHistory* path_ = nullptr;
  double retraced_from_ = 0;
};

}  // namespace mirrorflow
