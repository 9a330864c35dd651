#include "points/characteristics/error_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/lattice_kernels.hpp"
#include "core/codes.hpp"
#include "points/characteristics/reruns.hpp"
#include "points/characteristics/set_up.hpp"

namespace mirrorflow {
namespace {

/// A bound on the steps' error, over the change that other steps make.
double share_of_change(const Dynamics& dynamics) {
  // Half the step has at most half the error, and far less if the flow is smooth.
  if (!dynamics.noisy()) return dynamics.smooth() ? 1.5 : 2;
  // Twice the step changes a number by 2^order − 1 times its error. On a cusp the order is twice
  // its exponent once the steps are very short, and about half that before.
  const Model& model = dynamics.problem().model();
  const auto second_order = [](const PotentialPart& part) {
    return noise_for(*part.potential, part.size)->second_order();
  };
  const double exponent = exponent_at_zero(*model.potential);
  if (!dynamics.kinked() &&
      std::ranges::all_of(parts_of(*model.potential, model.parameters), second_order))
    return 0.6;
  return 1.2 / (std::exp2(std::min(exponent, 1.0)) - 1);
}

/// Whether the density may have split: it fills under a tenth of the room of a Gaussian with its
/// variances, or has no entropy to tell by.
bool is_clumped(const Record& record) {
  const std::size_t size = record.mean.size();
  const std::size_t stride = record.covariance.size() > size ? size + 1 : 1;
  double of_gaussian = 0;
  for (std::size_t d = 0; d < size; ++d)
    of_gaussian +=
        std::log(2 * std::numbers::pi * std::numbers::e * record.covariance[d * stride]) / 2;
  return !(record.entropy > of_gaussian - std::numbers::ln10);
}

/// The bound on one number, in its parts.
struct Parts {
  ErrorSources sources{};
  double bias = 0;  ///< the part of `sources.size` that the small sets have in common
  double total = NAN;
};

/// The bounds of one row of a run.
class RowBounds {
 public:
  /// `beyond` has the row's `errors_beyond`.
  RowBounds(const Dynamics& dynamics, const Reruns& reruns, std::size_t row, const Record& last,
            const Columns& beyond)
      : dynamics_(dynamics),
        model_(dynamics.problem().model()),
        reruns_(reruns),
        k_(row),
        columns_(bounded_columns(last)),
        beyond_(beyond),
        clumped_(is_clumped(last)),
        points_(static_cast<double>(dynamics.resolution().sets * dynamics.resolution().set_size)) {
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      columns_[c].second = reruns.own.rows[k_].sets[0][c];
      orders_.push_back(observed_order(reruns.small.about(centre(c), k_, c),
                                       reruns.smaller.about(centre(c), k_, c),
                                       reruns.smaller.ratio / reruns.small.ratio));
    }
  }

  Parts operator()(std::size_t c) const;

 private:
  double centre(std::size_t c) const { return reruns_.coupled.rows[k_].sets[0][c]; }
  Deviations change_with_steps(std::size_t c) const {
    return reruns_.other_steps.change_from(reruns_.small, k_, c);
  }
  double order_of(std::size_t c) const;
  double least_of_steps(std::size_t c, const Quantity& quantity) const;

  const Dynamics& dynamics_;
  const Model& model_;
  const Reruns& reruns_;
  std::size_t k_;
  Columns columns_;
  const Columns& beyond_;
  bool clumped_;
  double points_;
  std::vector<double> orders_;
};

double RowBounds::order_of(std::size_t c) const {
  // Each step of noise has dimensions of its own.
  const bool many_dimensions = model_.parameters > 3 || dynamics_.noisy();
  // Beyond one dimension, the sizes at which the error falls faster than 1 / n are lucky ones.
  return std::min(cautious_order(orders_[c], orders_, many_dimensions),
                  model_.parameters > 1 ? 1 : 1.5);
}

/// What the steps may leave, however little other steps change the number.
double RowBounds::least_of_steps(std::size_t c, const Quantity& quantity) const {
  const double value = columns_[c].second;
  const double progress = std::abs(value - reruns_.own.rows[0].sets[0][c]);
  const double tolerance = time_tolerance(dynamics_);
  const bool lattice_pays =
      model_.parameters <= Lattice::most_dimensions + 1 &&
      dynamics_.seconds_an_evaluation(false) < dynamics_.seconds_an_evaluation(true);
  // One difference may vanish by chance, and the small sets may need no lattice. No result is
  // trusted beyond ten digits.
  const bool erratic =
      lattice_pays || dynamics_.noisy() || (is_one_point(model_) && dynamics_.cusped());
  double least = (erratic ? 0.1 : 0.01) * tolerance * progress + 1e-10 * std::abs(value);
  // Where a formula of t is singular, half the step may have almost the same error.
  if (dynamics_.depends_on_time()) least += 0.1 * tolerance * std::max(progress, std::abs(value));
  // The curvature of a formula comes from differences.
  if (quantity.kind == Quantity::Kind::entropy) least += 1e-7 * progress;
  if (quantity.kind != Quantity::Kind::mean || !is_sensitive(dynamics_)) return least;

  // Across a cusp the mean's error may hardly change with the step. The variance sees the same
  // displacements of the points, so its change counts for the mean too.
  for (std::size_t other = 0; other < columns_.size(); ++other) {
    const Quantity variance(columns_[other].first, model_.parameters);
    if (variance.kind != Quantity::Kind::variance || variance.axis != quantity.axis) continue;
    const double shift =
        std::min(std::abs(change_with_steps(other).mean) / variance.unit(columns_), 1.0);
    least += std::fmax(shift * quantity.unit(columns_) - std::abs(change_with_steps(c).mean), 0) *
             share_of_change(dynamics_);
  }
  return least;
}

Parts RowBounds::operator()(std::size_t c) const {
  const Quantity quantity(columns_[c].first, model_.parameters);
  const bool entropy = quantity.kind == Quantity::Kind::entropy;
  const double value = columns_[c].second;
  const double ratio = std::max(reruns_.small.ratio, 1.0);
  const double order = order_of(c);

  // The points.
  const Deviations small = reruns_.small.about(centre(c), k_, c);
  double scatter = small.interval() * std::pow(ratio, -order);
  // Between two clumps the error is up to one point's mass, on which a few sets may agree by
  // chance.
  if (clumped_)
    scatter = std::max(scatter,
                       reruns_.smaller.about(centre(c), k_, c).interval() / reruns_.smaller.ratio);
  // Where the parts of a mixture barely overlap, no point may show what that does to the entropy.
  const bool overlap = entropy && model_.initial->components().size() > 1;
  const double unseen = std::abs(value - centre(c)) +
                        std::fmax(value_in(beyond_, quantity.name), 0) +
                        (overlap ? 1 / points_ : 0);

  // The steps. The entropy's quadrature across a cusp converges only as a small power of them.
  const Deviations change = change_with_steps(c);
  double factor = share_of_change(dynamics_);
  // Paths that have drifted apart may hide the change.
  const double hidden = dynamics_.noisy() ? std::max(factor, 1.2) * change.standard_error() : 0;
  if (entropy) factor /= std::min(exponent_at_zero(*model_.potential), 1.0);
  if (entropy && !(factor * change.root_mean_square < 1 + 0.01 * std::abs(value))) return {};
  // Unless the flow is smooth, a part of the change differs between the sets, and falls with more
  // points. Two sets show that only roughly, so a change that is slight beside the scatter counts
  // as it.
  const double random = change.count < 2
                            ? 0
                            : std::min(factor * std::abs(change.mean),
                                       std::max(factor * change.standard_error(), scatter / 30));
  const double measured = factor * std::abs(change.mean) - random;
  const double of_steps = measured + least_of_steps(c, quantity);

  // The data. The difference of two samples has twice the variance of one.
  const Deviations by_rule = reruns_.finer_rule.change_from(reruns_.small, k_, c);
  const double random_rule = 2 * std::min(std::abs(by_rule.mean), by_rule.standard_error());
  const double of_rule = 2 * std::abs(by_rule.mean) - random_rule;
  const double of_examples =
      reruns_.other_examples.about_first(k_, c).interval() / std::numbers::sqrt2;

  // In a sensitive flow, the random parts come from single points that go another way, and so fall
  // as a root.
  const bool sensitive = is_sensitive(dynamics_);
  const double fall = sensitive ? std::sqrt(ratio) : 1;
  const double of_points = std::hypot(scatter, std::max(random / fall, hidden), random_rule / fall);
  // Only a change that stands clear of its scatter calls for shorter steps or a finer rule. At a
  // kink or a cusp the least change may send a point another way. That moves a mean of n points by
  // about 1 / √n of their scatter or more, and a few points may do so.
  const double few = (sensitive ? 64 : 24) * std::sqrt(reruns_.small.ratio / points_);
  const double chance = (dynamics_.smooth() && !sensitive) || dynamics_.noisy()
                            ? 0
                            : std::max(few, 0.5) * small.root_mean_square;
  const double unclear = std::min(measured, std::max(2 * random, chance));
  const double unclear_rule = std::min(of_rule, chance);
  const double common = small.mean != 0 ? std::pow(small.mean / small.root_mean_square, 2) : 0;
  // The errors of the points and of the data's sample are independent.
  return {{.size = of_points + unseen + unclear + unclear_rule,
           .steps = of_steps - unclear,
           .field = of_examples + of_rule - unclear_rule,
           .order = order},
          common * of_points + std::abs(value - centre(c)),
          std::hypot(of_points, of_examples) + unseen + of_steps + of_rule};
}

ErrorBounds bounds_from(const Dynamics& dynamics, const Reruns& reruns, const Record& last,
                        const Columns& beyond_last) {
  const std::vector<std::string> main = objectives(dynamics.problem());
  const Columns columns = bounded_columns(last);
  ErrorBounds bounds{.rows = {}, .work = rounded_bound(reruns.work)};
  for (std::size_t k = 0; k < reruns.times.size(); ++k) {
    Columns& row = bounds.rows.emplace_back(Columns{{"time", reruns.times[k]}});
    for (const auto& column : columns) row.emplace_back(column.first, NAN);
    if (k >= reruns.known) continue;
    const bool at_end = k + 1 == reruns.times.size();
    // The run's earlier points are gone, so those of the small sets stand in for them.
    const RowBounds parts_of_column(dynamics, reruns, k, last,
                                    at_end ? beyond_last : reruns.small.rows[k].beyond);
    for (std::size_t c = 0; c < columns.size(); ++c) {
      auto& [name, bound] = row[c + 1];
      const Parts found = parts_of_column(c);
      bound = rounded_bound(found.total);
      if (!at_end || std::isnan(bound)) continue;
      bounds.sources[name] = found.sources;
      if (main.empty() || name != main.front()) continue;
      bounds.details["error_parts"] = {
          {"of", name},
          {"scatter", found.sources.size - found.bias},
          {"bias", found.bias},
          {"steps_and_data", found.sources.steps + found.sources.field}};
    }
  }
  return bounds;
}

void explain_missing(const Dynamics& dynamics, const Columns& last, bool reruns_ended,
                     Warnings& warnings) {
  const Model& model = dynamics.problem().model();
  if (!reruns_ended) {
    const bool unscattered = dynamics.problem().scheme.scramblings == 1 && !is_one_point(model);
    warnings.add({unscattered ? Code::one_scrambling : Code::rerun_failed});
  }
  if (dynamics.noisy()) {
    warnings.add({Code::entropy_with_noise});
  } else if (!model.initial->has_density()) {
    warnings.add({Code::no_density});
  } else if (dynamics.kinked()) {
    warnings.add({Code::entropy_at_kink, {{"kink", dynamics.kink()}}});
  } else if (reruns_ended && std::isnan(value_in(last, "entropy"))) {
    warnings.add({Code::entropy_unresolved});
  }
}

}  // namespace

std::optional<ErrorBounds> estimate_point_errors(const Dynamics& dynamics, const Sampler& start,
                                                 const std::vector<Mark>& marks, const Record& last,
                                                 const PointSets& sets, Warnings& warnings,
                                                 const std::function<bool()>& stop) {
  const std::optional<Reruns> reruns = solve_reruns(dynamics, start, marks, stop);
  if (!reruns) return std::nullopt;
  ErrorBounds bounds = bounds_from(dynamics, *reruns, last, errors_beyond(dynamics, sets));
  explain_missing(dynamics, bounds.rows.back(), reruns->known == reruns->times.size(), warnings);
  return bounds;
}

}  // namespace mirrorflow
