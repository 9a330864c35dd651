#include "points/characteristics/error_estimate.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "core/failure.hpp"
#include "points/characteristics/beyond_points.hpp"
#include "points/characteristics/set_up.hpp"

namespace mirrorflow {
namespace {

/// The chance that the scatter's part alone falls short, if the sets' values are normal.
constexpr double chance_short = 1e-3;
/// The normal quantile for that chance.
constexpr double normal = 3.29;
/// The sets that show the bias are smaller by this factor.
constexpr std::size_t coarsening = 8;

std::vector<double> bounded_values(const Record& record) {
  std::vector<double> values;
  for (const auto& column : bounded_columns(record)) values.push_back(column.second);
  return values;
}

ErrorSample sample_of(const Measurement& found) {
  ErrorSample sample{found.pooled.step, found.pooled.time, bounded_values(found.pooled)};
  std::vector<std::vector<double>> sets;
  sets.reserve(found.sets.size());
  for (const Record& record : found.sets) sets.push_back(bounded_values(record));
  sample.first_set = sets.front();
  const auto count = static_cast<double>(sets.size());
  for (std::size_t c = 0; c < sample.pooled.size(); ++c) {
    double mean = 0;
    double squares = 0;
    for (const auto& values : sets) mean += values[c] / count;
    for (const auto& values : sets) squares += std::pow(values[c] - mean, 2);
    sample.means.push_back(mean);
    sample.standard_errors.push_back(count > 1 ? std::sqrt(squares / (count - 1) / count) : 0);
  }
  return sample;
}

std::vector<double> numbers_in(const Json& array) {
  std::vector<double> numbers;
  for (const Json& entry : array) numbers.push_back(entry.is_number() ? entry.get<double>() : NAN);
  return numbers;
}

Columns errors_beyond(const Dynamics& dynamics, const PointSets& sets) {
  const Model& model = dynamics.problem().model();
  Columns errors;
  if (model.initial->point()) return errors;
  for (const auto& [name, formula] : model.observed)
    errors.emplace_back(name, error_beyond_points(formula, sets, dynamics.ranks()));
  return errors;
}

struct Rerun {
  PointResolution resolution;
  double tolerance;
  bool halves_steps;  ///< that time.max_step or the samples' times set
};

/// The samples of another run at the same times. Those after a failure are missing.
std::optional<std::vector<ErrorSample>> repeat(const Dynamics& original, const Sampler& start,
                                               const Rerun& rerun,
                                               const std::vector<ErrorSample>& samples,
                                               const std::function<bool()>& stop) {
  const Case& problem = original.problem();
  Phases phases;
  Dynamics dynamics(problem, rerun.resolution, original.ranks(), phases);
  PointIntegrator integrator(dynamics, rerun.tolerance);
  std::vector<ErrorSample> found;
  if (!integrator.restart(first_sets(dynamics, start))) return found;
  const double share = rerun.halves_steps ? 0.5 : 1;
  const std::vector<double>& outputs = problem.times().outputs;
  try {
    for (const ErrorSample& sample : samples) {
      while (integrator.state().time < sample.time) {
        // Output times cut the run's own steps short, so they do that to these too.
        const double from = integrator.state().time;
        const auto output = std::ranges::upper_bound(outputs, from);
        const double to = output != outputs.end() ? std::min(*output, sample.time) : sample.time;
        while (integrator.state().time < to) {
          if (stop()) return std::nullopt;
          integrator.advance(to, share * std::min(to - from, problem.steps.max_step.value_or(to)));
        }
      }
      found.push_back(sample_of(measure_sets(dynamics, integrator)));
      if (rerun.resolution.sets > 1)
        found.back().beyond = errors_beyond(dynamics, integrator.sets());
    }
  } catch (const SolverFailure&) {
    return found;
  }
  return found;
}

void explain_missing(const Dynamics& dynamics, const Columns& last, bool reruns_ended,
                     Warnings& warnings) {
  const Model& model = dynamics.problem().model();
  const bool unscattered = dynamics.resolution().sets == 1 && !model.initial->point();
  if (unscattered) {
    warnings.add({Code::one_scrambling});
  } else if (!reruns_ended) {
    warnings.add({Code::rerun_failed});
  }
  if (!model.initial->has_density()) {
    warnings.add({Code::no_density});
  } else if (dynamics.kinked()) {
    warnings.add({Code::entropy_at_kink, {{"kink", dynamics.kink()}}});
  } else if (!unscattered && reruns_ended && std::isnan(value_in(last, "entropy"))) {
    warnings.add({Code::entropy_unresolved});
  }
}

}  // namespace

ErrorSamples::ErrorSamples(const Json& stored) : stride_(stored.at("stride")) {
  for (const Json& row : stored.at("rows")) {
    samples_.push_back({row.at(0), row.at(1), numbers_in(row.at(2)), numbers_in(row.at(3)),
                        numbers_in(row.at(4)), numbers_in(row.at(5))});
  }
}

Json ErrorSamples::to_json() const {
  Json rows = Json::array();
  for (const ErrorSample& row : samples_) {
    rows.push_back(Json::array(
        {row.step, row.time, row.pooled, row.means, row.standard_errors, row.first_set}));
  }
  return {{"stride", stride_}, {"rows", rows}};
}

void ErrorSamples::note(const Measurement& measurement) {
  constexpr std::size_t most = 32;
  if (measurement.pooled.step % stride_ != 0) return;
  if (!samples_.empty() && samples_.back().step == measurement.pooled.step) samples_.pop_back();
  samples_.push_back(sample_of(measurement));
  if (samples_.size() <= most) return;
  stride_ *= 2;
  std::erase_if(samples_, [&](const ErrorSample& kept) { return kept.step % stride_ != 0; });
}

std::vector<ErrorSample> ErrorSamples::ending_with(const Measurement& last) const {
  std::vector<ErrorSample> samples{sample_of(last)};
  for (const ErrorSample& sample : samples_) {
    // A resumed run may observe other columns than it did.
    if (sample.step < last.pooled.step && sample.pooled.size() == samples.back().pooled.size())
      samples.insert(samples.end() - 1, sample);
  }
  return samples;
}

std::optional<ErrorBounds> estimate_point_errors(const Dynamics& dynamics, const Sampler& start,
                                                 const ErrorSamples& sampled,
                                                 const Measurement& last, const PointSets& sets,
                                                 Warnings& warnings,
                                                 const std::function<bool()>& stop) {
  const Case& problem = dynamics.problem();
  const PointResolution& own = dynamics.resolution();
  const std::vector<ErrorSample> samples = sampled.ending_with(last);
  const double tolerance = time_tolerance(dynamics);
  const bool smooth = dynamics.smooth();

  std::optional<std::vector<ErrorSample>> finer = std::vector<ErrorSample>();
  std::optional<std::vector<ErrorSample>> coarser = samples;
  if (own.sets > 1 || problem.model().initial->point()) {
    // A sample of the data has its error in the scatter, since each set has its own.
    const int order = dynamics.shares_examples() ? finer_order(own.quadrature) : own.quadrature;
    finer = repeat(
        dynamics, start,
        {{1, own.set_size, order, own.interpolation / 30}, tolerance / (smooth ? 30 : 6), true},
        samples, stop);
  }
  if (finer && own.sets > 1 && own.set_size > 1) {
    const std::size_t fewer = std::max<std::size_t>(own.set_size / coarsening, 1);
    coarser = repeat(dynamics, start,
                     {{own.sets, fewer, own.quadrature, own.interpolation}, tolerance, false},
                     samples, stop);
  }
  if (!finer || !coarser) return std::nullopt;

  const double student =
      own.sets > 1 ? quantile(boost::math::students_t(own.sets - 1), 1 - chance_short / 2) : 0;
  // The quadrature of the entropy across a cusp converges only as a small power of the step.
  const double slowness = 1 / std::min(exponent_at_zero(*problem.model().potential), 1.0);
  const Columns columns = bounded_columns(last.pooled);
  const std::size_t known = std::min(finer->size(), coarser->size());
  const auto main = problem.model().data ? Quantity::Kind::risk : Quantity::Kind::energy;
  const Columns beyond_last = errors_beyond(dynamics, sets);
  ErrorBounds bounds;
  for (std::size_t k = 0; k < samples.size(); ++k) {
    const ErrorSample& sample = samples[k];
    Columns& row = bounds.rows.emplace_back(Columns{{"time", sample.time}});
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const Quantity quantity(columns[c].first, problem.model().parameters);
      double& bound = row.emplace_back(quantity.name, NAN).second;
      if (k >= known) continue;
      const ErrorSample& coarse = (*coarser)[k];
      // A start's tails make the sets' values skewed, so that their scatter is often too small.
      // With tails it falls no faster than one over the points, which gives a second estimate. That
      // is only a floor, so it gets the normal interval and not Student's.
      const double scatter = std::max(student * sample.standard_errors[c],
                                      normal * coarse.standard_errors[c] / coarsening) +
                             std::abs(sample.pooled[c] - sample.means[c]);
      const double bias = std::max(
          std::abs(coarse.pooled[c] - sample.pooled[c]) - student * coarse.standard_errors[c], 0.0);
      double steps = 2 * std::abs((*finer)[k].first_set[c] - sample.first_set[c]);
      if (quantity.kind == Quantity::Kind::entropy) {
        steps *= slowness;
        if (!(steps < 1 + 0.01 * std::abs(sample.pooled[c]))) continue;
      }
      // One difference may vanish by chance, and no result is trusted beyond ten digits.
      const double least = 0.1 * tolerance * std::abs(sample.pooled[c] - samples[0].pooled[c]) +
                           1e-10 * std::abs(sample.pooled[c]);
      // The run's earlier points are gone, so the fewer ones of the other run stand in for them.
      const Columns& tails = k + 1 == samples.size() ? beyond_last : coarse.beyond;
      const double beyond = std::fmax(value_in(tails, quantity.name), 0);
      bound = rounded_bound(scatter + bias + steps + least + beyond);
      if (k + 1 == samples.size() && quantity.kind == main) {
        bounds.details["error_parts"] = {{"of", quantity.name},
                                         {"scatter", scatter},
                                         {"bias", bias},
                                         {"steps_and_data", steps + least}};
      }
    }
  }
  explain_missing(dynamics, bounds.rows.back(), known == samples.size(), warnings);
  return bounds;
}

}  // namespace mirrorflow
