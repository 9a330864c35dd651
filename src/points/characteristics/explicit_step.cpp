#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/array_sums.hpp"
#include "points/characteristics/compression.hpp"
#include "points/characteristics/step_passes.hpp"
#include "points/characteristics/time_step.hpp"

namespace mirrorflow {
namespace {

/// An embedded pair whose last stage is the step's end, and so the first stage of the next step.
struct Pair {
  int error_order;
  std::vector<std::vector<double>> rows;  ///< of Butcher's tableau, from the second stage on
  std::vector<double> error_weights;
  /// The quadrature of the log-density. Only the stages that it uses need the curvature.
  std::vector<double> density_weights;
};

const Pair bogacki_shampine{3,
                            {{1.0 / 2}, {0, 3.0 / 4}, {2.0 / 9, 1.0 / 3, 4.0 / 9}},
                            {5.0 / 72, -1.0 / 12, -1.0 / 9, 1.0 / 8},
                            {2.0 / 9, 1.0 / 3, 4.0 / 9, 0}};

const Pair dormand_prince{
    5,
    {{1.0 / 5},
     {3.0 / 40, 9.0 / 40},
     {44.0 / 45, -56.0 / 15, 32.0 / 9},
     {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
     {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
     {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}},
    {-71.0 / 57600, 0, 71.0 / 16695, -71.0 / 1920, 17253.0 / 339200, -22.0 / 525, 1.0 / 40},
    {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84, 0}};

/// A gradient flow has real eigenvalues, and at a loose tolerance they bound the step. This pair of
/// orders 4 and 3 is stable for −9.5 ≤ hλ ≤ 0, where that of Dormand and Prince reaches −3.3 with
/// as many stages. Its stability polynomial has the longest such interval with a damping of 0.8:
/// see Hairer and Wanner (1996), IV.2. The fourth stage is the midpoint to second order, for
/// Simpson's rule, and the remaining freedom minimises the error's terms of order 5.
const Pair stabilised{
    4,
    {{0.12027750939914049},
     {0.057752902992186494, 0.3920446664881397},
     {-0.030252750955214167, 0.3444597532604072, 0.1857929976948097},
     {-0.07806243926828398, 0.1550300189097145, 0.2575743466001914, 0.3321297672179057},
     {0.16127612357785676, 0.1431902739768558, 0.07108095236832006, 0.1566940990955149,
      0.3576092472051307},
     {-0.034474108427814364, 0.3539097414194381, 0.019600587907769525, 0.2781834490233798,
      0.13931752717714038, 0.24346280290008643}},
    {-0.03265484463975194, 0.05722783071729963, -0.03149703385636758, -0.01073897642954225,
     0.00044872458734071194, 0.04412097846046451, -0.02690667883944227},
    {1.0 / 6, 0, 0, 4.0 / 6, 0, 0, 1.0 / 6}};

const Pair& pair_for(const Dynamics& dynamics) {
  if (!dynamics.smooth()) return bogacki_shampine;
  return time_tolerance(dynamics) < 1e-5 ? dormand_prince : stabilised;
}

double sum_of(const std::vector<double>& row) { return std::reduce(row.begin(), row.end()); }

class ExplicitStep final : public TimeStep {
 public:
  ExplicitStep(Dynamics& dynamics, ErrorNorm& norm)
      : dynamics_(dynamics), norm_(norm), pair_(pair_for(dynamics)), compression_(dynamics) {}

  int error_order() const override { return pair_.error_order; }
  Detail detail() const override { return Detail::state; }

  std::vector<std::pair<double, double>> quadrature() const override {
    const std::vector<double>& weights = pair_.rows.back();
    std::vector<std::pair<double, double>> rule{{0, weights[0]}};
    for (std::size_t i = 1; i < weights.size(); ++i)
      rule.emplace_back(sum_of(pair_.rows[i - 1]), weights[i]);
    return rule;
  }

  Attempt take(const PointSets& from, double time, double end, PointSets& to) override {
    const double step = end - time;
    const std::size_t stages = pair_.rows.size();
    slopes_.resize(from.size(), std::vector<Points>(stages - 2));
    compression_.clear();
    compression_.add(pair_.density_weights[0], from);
    for (std::size_t i = 1; i <= stages; ++i) {
      const std::vector<double>& row = pair_.rows[i - 1];
      const double at = sum_of(row) > 1 - 1e-9 ? end : time + sum_of(row) * step;
      const bool whole =
          i == stages || (pair_.density_weights[i] != 0 && dynamics_.carries_density());
      for (std::size_t r = 0; r < from.size(); ++r) {
        std::vector<ScaledArray> terms = slope_terms(step, row, from[r], to[r], r);
        terms.push_back({1, from[r].omegas.coordinates.data()});
        combine_arrays(terms, to[r].omegas.coordinates);
        // The error so far takes a stage's place, so that the last velocity needs no more memory.
        if (i == stages) {
          combine_arrays(
              slope_terms(step, std::span(pair_.error_weights).first(stages), from[r], to[r], r),
              slopes_[r][0].coordinates);
        }
        evaluate_stage(dynamics_, at, static_cast<int>(r), to[r],
                       whole ? Detail::state : Detail::velocity);
        if (i + 1 < stages) std::swap(to[r].velocities, slopes_[r][i - 1]);
      }
      compression_.add(pair_.density_weights[i], to);
    }
    const double error = measure(step, from, to);
    compression_.finish(from, step, to);
    return {error, static_cast<long>(stages)};
  }

 private:
  /// The first stages' velocities, times the step and their weights.
  std::vector<ScaledArray> slope_terms(double step, std::span<const double> weights,
                                       const PointSet& from, const PointSet& to,
                                       std::size_t r) const {
    std::vector<ScaledArray> terms;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const Points& slope = i == 0                  ? from.velocities
                            : i > slopes_[r].size() ? to.velocities
                                                    : slopes_[r][i - 1];
      terms.push_back({step * weights[i], slope.coordinates.data()});
    }
    return terms;
  }

  double measure(double step, const PointSets& from, const PointSets& to) {
    ErrorNorm::Errors in_omega;
    ErrorNorm::Errors in_theta;
    std::vector<Points> others(from.size());
    for (std::size_t r = 0; r < from.size(); ++r) {
      DeviceArray& errors = slopes_[r][0].coordinates;
      combine_arrays({{{1, errors.data()},
                       {step * pair_.error_weights.back(), to[r].velocities.coordinates.data()}}},
                     errors);
      in_omega.push_back(errors.data());
      if (!norm_.needs_theta()) continue;
      Points& other = others[r] = to[r].omegas.blank();
      combine_arrays({{{1, errors.data()}, {1, to[r].omegas.coordinates.data()}}},
                     other.coordinates);
      other = dynamics_.thetas_of(other);
      combine_arrays({{{1, other.coordinates.data()}, {-1, to[r].thetas.coordinates.data()}}},
                     other.coordinates);
      in_theta.push_back(other.axis(0));
    }
    norm_.find_scales(from, to);
    return norm_.measure(from, in_omega, in_theta);
  }

  Dynamics& dynamics_;
  ErrorNorm& norm_;
  const Pair& pair_;
  Compression compression_;
  std::vector<std::vector<Points>>
      slopes_;  // of each set, at the stages from the second to the last but two
};

}  // namespace

void evaluate_stage(Dynamics& dynamics, double time, int index, PointSet& set, Detail detail) {
  dynamics.evaluate(time, index, set, detail);
  // A point outside the domain has a NaN there, which not every velocity passes on.
  if (!std::isfinite(for_all<passes::total>(points_of(set.thetas), set.thetas)[0]))
    set.velocities.coordinates[0] = NAN;
}

std::unique_ptr<TimeStep> explicit_step(Dynamics& dynamics, ErrorNorm& norm) {
  return std::make_unique<ExplicitStep>(dynamics, norm);
}

}  // namespace mirrorflow
