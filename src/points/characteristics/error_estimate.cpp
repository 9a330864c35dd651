#include "points/characteristics/error_estimate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "backend/lattice_kernels.hpp"
#include "core/failure.hpp"
#include "points/characteristics/beyond_points.hpp"
#include "points/characteristics/measure.hpp"
#include "points/characteristics/sampling_error.hpp"
#include "points/characteristics/set_up.hpp"

namespace mirrorflow {
namespace {

Columns errors_beyond(const Dynamics& dynamics, const PointSets& sets) {
  const Model& model = dynamics.problem().model();
  Columns errors;
  if (is_one_point(model)) return errors;
  for (const auto& [name, formula] : model.observed)
    errors.emplace_back(name, error_beyond_points(formula, sets, dynamics.ranks()));
  return errors;
}

/// Those that are at least two steps apart, and the last.
std::vector<Mark> in_pairs(std::vector<Mark> marks) {
  const long last = marks.back().step;
  std::erase_if(marks, [&](const Mark& mark) {
    return mark.step != 0 && mark.step != last && (mark.step % 2 != 0 || mark.step == last - 1);
  });
  return marks;
}

/// Independent sets that repeat the run's steps. They have a row for each mark with values.
struct Rerun {
  struct Row {
    std::vector<std::vector<double>> sets;  ///< the bounded values of each
    Columns beyond{};                       ///< see `error_beyond_points`
  };
  std::vector<Row> rows;
  double ratio = 1;  ///< the points of the run over those of a set

  /// Of column c in row k.
  Deviations about(double centre, std::size_t k, std::size_t c) const {
    return k >= rows.size() ? Deviations() : Deviations(column(k, c), centre);
  }
  /// What its sets differ by from the first sets of another.
  Deviations change_from(const Rerun& other, std::size_t k, std::size_t c) const {
    if (rows.empty()) return {};
    std::vector<double> values = column(k, c);
    for (std::size_t r = 0; r < values.size(); ++r) values[r] -= other.rows[k].sets[r][c];
    return {values, 0};
  }
  /// Of the other sets from the first.
  Deviations about_first(std::size_t k, std::size_t c) const {
    if (rows.empty()) return {};
    const std::vector<double> values = column(k, c);
    return {std::span(values).subspan(1), values.front()};
  }
  std::vector<double> column(std::size_t k, std::size_t c) const {
    std::vector<double> values;
    values.reserve(rows[k].sets.size());
    for (const std::vector<double>& set : rows[k].sets) values.push_back(set[c]);
    return values;
  }
};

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

/// Whether the least change may send single points another way: at a cusp, or where θ(ω) is so
/// steep a power that one coordinate takes nearly all.
bool is_sensitive(const Dynamics& dynamics) {
  return !dynamics.noisy() &&
         (dynamics.cusped() || exponent_at_zero(*dynamics.problem().model().potential) > 4);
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

class Estimate {
 public:
  Estimate(const Dynamics& dynamics, const Sampler& start, const std::vector<Mark>& marks,
           const std::function<bool()>& stop)
      : dynamics_(dynamics),
        model_(dynamics.problem().model()),
        start_(start),
        marks_(dynamics.noisy() ? in_pairs(marks) : marks),
        stop_(stop),
        tolerance_(time_tolerance(dynamics)),
        share_of_change_(share_of_change(dynamics)),
        points_(dynamics.resolution().sets * dynamics.resolution().set_size) {
    for (const Mark& mark : marks_) {
      if (mark.values.empty()) continue;
      times_.push_back(mark.time);
      own_.rows.push_back({{mark.values}});
    }
  }

  /// False if it had to stop.
  bool run();
  ErrorBounds bounds(const Record& last, const Columns& beyond_last) const;
  bool reached_the_end() const { return known_ == times_.size(); }

 private:
  enum class Purpose {
    steps,  // they are halved, or with noise doubled
    order,  // it may be given up
    other,
  };
  struct Parts {
    ErrorSources sources{};
    double bias = 0;  // the part of `sources.size` that the small sets have in common
    double total = NAN;
  };

  Rerun repeat(const PointResolution& resolution, double tolerance,
               Purpose purpose = Purpose::other);
  std::vector<double> observed_orders(std::size_t k) const;
  Parts parts(std::size_t k, std::size_t c, const Quantity& quantity, double order, bool clumped,
              double beyond) const;

  const Dynamics& dynamics_;
  const Model& model_;
  const Sampler& start_;
  const std::vector<Mark> marks_;
  const std::function<bool()>& stop_;
  const double tolerance_;
  const double share_of_change_;
  const std::size_t points_;
  std::vector<double> times_;
  std::size_t known_ = 0;  // the rows that every rerun has
  bool stopped_ = false;
  double work_ = 0;  // of the reruns

  Rerun own_;
  Rerun coupled_;  // all the points as one set, which is the run unless an earlier release began it
  Rerun small_;
  Rerun smaller_;
  Rerun other_steps_;
  Rerun finer_rule_;
  Rerun other_examples_;
};

/// The run's steps are cut further where the tolerance demands it.
Rerun Estimate::repeat(const PointResolution& resolution, double tolerance, Purpose purpose) {
  const double pieces = purpose != Purpose::steps ? 1 : dynamics_.noisy() ? 0.5 : 2;
  Rerun rerun{.rows = {},
              .ratio = static_cast<double>(points_) / static_cast<double>(resolution.set_size)};
  if (stopped_) return rerun;
  Phases phases;
  Dynamics dynamics(dynamics_.problem(), resolution, dynamics_.ranks(), phases);
  PointIntegrator integrator(dynamics, tolerance);
  const bool finite = integrator.restart(first_sets(dynamics, start_));
  const long patience =
      32 + std::lround(1.5 * std::max(pieces, 1.0) * static_cast<double>(marks_.back().step));
  bool keeps_up = true;
  try {
    for (std::size_t m = 0; finite && m < marks_.size() && rerun.rows.size() < known_; ++m) {
      const Mark& mark = marks_[m];
      const auto taken =
          static_cast<std::size_t>(std::max(mark.step - (m > 0 ? marks_[m - 1].step : 0), 1L));
      const double steps =
          pieces * static_cast<double>(
                       dynamics.noisy() ? std::bit_floor(std::max<std::size_t>(taken, 2)) : taken);
      const double step = (mark.time - integrator.state().time) / steps;
      // Sets that could not keep up with the last steps go on under their own control.
      const long before = integrator.state().step;
      if (keeps_up) integrator.propose(step, mark.implicit);
      while (integrator.state().time < mark.time) {
        stopped_ = stop_();
        if (stopped_) return rerun;
        work_ -= seconds_of(dynamics, integrator.state());
        integrator.advance(mark.time, step);
        work_ += seconds_of(dynamics, integrator.state());
        // Explicit steps may stall a little sooner than the run's did.
        if (!integrator.state().implicit && marks_.back().implicit &&
            static_cast<double>(integrator.state().step - before) > steps + 2)
          integrator.propose(step, true);
        // A few points on a cusp are far stiffer than many. Their cost is kept down at the price of
        // a larger stated error.
        if (integrator.state().step % patience != 0) continue;
        if (purpose == Purpose::order) return rerun;
        if (tolerance < 0.01) integrator.set_tolerance(tolerance *= 4);
      }
      keeps_up = static_cast<double>(integrator.state().step - before) <= 2 * steps;
      if (mark.values.empty()) continue;
      Rerun::Row& row = rerun.rows.emplace_back();
      for (const Record& record : measure_sets(dynamics, integrator).sets)
        row.sets.push_back(bounded_values(record));
      if (small_.rows.empty()) row.beyond = errors_beyond(dynamics, integrator.sets());
    }
  } catch (const SolverFailure&) {
    if (purpose == Purpose::order) return rerun;
  }
  // The rows after a failure get no bounds.
  known_ = std::min(known_, rerun.rows.size());
  return rerun;
}

bool Estimate::run() {
  const int count = dynamics_.problem().scheme.scramblings;
  const bool single = is_one_point(model_);
  if (count == 1 && !single) return true;
  known_ = times_.size();
  // A rerun is not to refuse a step that the run has only just accepted.
  const bool noisy = dynamics_.noisy();
  const double lenient = (noisy ? 4 : 2) * tolerance_;
  const PointResolution whole{.set_size = single ? 1 : points_,
                              .quadrature = dynamics_.resolution().quadrature,
                              .interpolation = dynamics_.resolution().interpolation,
                              .run_points = points_};
  const std::size_t fewest = single ? 1 : 32;
  const auto sets_of = [&](int sets, std::size_t size, int first) {
    PointResolution resolution = whole;
    resolution.sets = sets;
    resolution.set_size = size;
    resolution.first_scrambling = first;
    return resolution;
  };
  coupled_ = dynamics_.resolution().sets == 1 ? own_ : repeat(whole, lenient);

  // Together the small sets are as much work as the run. That of an interaction goes as the square.
  // Many points of many parameters are about as good as random, so smaller sets show as much.
  const bool plenty =
      !noisy && model_.parameters > 3 &&
      (points_ >= 16384 || (points_ >= 4096 && points_ * model_.parameters >= 1 << 19));
  const std::size_t divisor = model_.energy.interaction
                                  ? std::bit_ceil(static_cast<std::size_t>(std::sqrt(2 * count)))
                                  : count * (plenty ? 2 : 1);
  PointResolution probe = single ? whole : sets_of(count, std::max(points_ / divisor, fewest), 1);
  small_ = single ? coupled_ : repeat(probe, lenient);
  // Still smaller sets show the order. Where a lattice makes many points cheap, they are made so
  // small that their direct sums cost no more than the run, or than a moment.
  const double affordable = std::max(seconds_an_evaluation(dynamics_, false, points_), 3e-4);
  const auto dear = [&](std::size_t size) {
    return 2 * count * seconds_an_evaluation(dynamics_, false, size) > affordable;
  };
  std::size_t fewer = std::max<std::size_t>(probe.set_size / 16, 4);
  while (fewer > 64 && dear(fewer)) fewer /= 2;
  // Points that an earlier run has moved carry its error, which parts of them show only roughly.
  if (4 * fewer <= probe.set_size && !start_.carries_on() && (fewer >= 32 || !dear(fewer)))
    smaller_ = repeat(sets_of(2 * count, fewer, count + 1), lenient, Purpose::order);

  if (samples_data(model_)) {
    PointResolution same = sets_of(std::max(count, 2), std::max(whole.set_size / 32, fewest), 0);
    same.same_points = same.own_examples = true;
    other_examples_ = repeat(same, lenient);
  } else if (model_.data && !model_.data->finite()) {
    PointResolution finer = probe;
    finer.sets = is_sensitive(dynamics_) ? std::min(probe.sets, 2) : 1;
    finer.quadrature = finer_order(probe.quadrature);
    // Across kinks the error may fall only as one over the nodes, so those must more than double.
    if (!model_.unit->smooth()) finer.quadrature = finer_order(finer.quadrature);
    finer_rule_ = repeat(finer, single ? tolerance_ : lenient);
  }

  // With noise, kinks or cusps a step's error differs from point to point, so more measure it.
  if (!noisy)
    probe.sets = std::min(probe.sets, dynamics_.smooth() && !is_sensitive(dynamics_) ? 1 : 2);
  // The same sets measure what the lattice and single precision have cost.
  probe.interpolation /= 30;
  probe.full_precision = true;
  other_steps_ = repeat(probe,
                        noisy ? 16 * lenient
                              : tolerance_ / (dynamics_.smooth() ? 16
                                              : single           ? 4
                                                                 : 1),
                        Purpose::steps);
  return !stopped_;
}

std::vector<double> Estimate::observed_orders(std::size_t k) const {
  std::vector<double> orders = coupled_.rows[k].sets[0];
  for (std::size_t c = 0; c < orders.size(); ++c) {
    orders[c] = observed_order(small_.about(orders[c], k, c), smaller_.about(orders[c], k, c),
                               smaller_.ratio / small_.ratio);
  }
  return orders;
}

Estimate::Parts Estimate::parts(std::size_t k, std::size_t c, const Quantity& quantity,
                                double order, bool clumped, double beyond) const {
  const double value = own_.rows[k].sets[0][c];
  const double centre = coupled_.rows[k].sets[0][c];
  const double progress = std::abs(value - own_.rows[0].sets[0][c]);

  const Deviations change = other_steps_.change_from(small_, k, c);
  double factor = share_of_change_;
  const bool lattice_pays =
      model_.parameters <= Lattice::most_dimensions + 1 &&
      seconds_an_evaluation(dynamics_, false) < seconds_an_evaluation(dynamics_, true);
  // One difference may vanish by chance, and the small sets may need no lattice. No result is
  // trusted beyond ten digits.
  const bool erratic =
      lattice_pays || dynamics_.noisy() || (is_one_point(model_) && dynamics_.cusped());
  double least = (erratic ? 0.1 : 0.01) * tolerance_ * progress + 1e-10 * std::abs(value);
  // Where a formula of t is singular, half the step may have almost the same error.
  if (dynamics_.depends_on_time()) least += 0.1 * tolerance_ * std::max(progress, std::abs(value));
  // Paths that have drifted apart may hide the change.
  const double hidden = dynamics_.noisy() ? std::max(factor, 1.2) * change.standard_error() : 0;
  if (quantity.kind == Quantity::Kind::entropy) {
    // Its quadrature across a cusp converges only as a small power of the step, and the curvature
    // of a formula comes from differences.
    factor /= std::min(exponent_at_zero(*model_.potential), 1.0);
    least += 1e-7 * progress;
    if (!(factor * change.root_mean_square < 1 + 0.01 * std::abs(value))) return {};
  }
  const Deviations small = small_.about(centre, k, c);
  double scatter = small.interval() * std::pow(std::max(small_.ratio, 1.0), -order);
  // Between two clumps the error is up to one point's mass, on which a few sets may agree by
  // chance.
  if (clumped)
    scatter = std::max(scatter, smaller_.about(centre, k, c).interval() / smaller_.ratio);
  // Unless the flow is smooth, a part of the change differs between the sets, and falls with more
  // points. Two sets show that only roughly, so a change that is slight beside the scatter counts
  // as it.
  const double random = change.count < 2
                            ? 0
                            : std::min(factor * std::abs(change.mean),
                                       std::max(factor * change.standard_error(), scatter / 30));
  const double of_steps = factor * std::abs(change.mean) - random + least;
  const Deviations by_rule = finer_rule_.change_from(small_, k, c);
  const double random_rule = 2 * std::min(std::abs(by_rule.mean), by_rule.standard_error());
  const double of_rule = 2 * std::abs(by_rule.mean) - random_rule;
  // In a sensitive flow, that part comes from single points that go another way, and so falls as a
  // root.
  const double fall = is_sensitive(dynamics_) ? std::sqrt(std::max(small_.ratio, 1.0)) : 1;
  const double of_points = std::hypot(scatter, std::max(random / fall, hidden), random_rule / fall);
  // Only a change that stands clear of its scatter calls for shorter steps or a finer rule. At a
  // kink or a cusp the least change may send a point another way. That moves a mean of n points by
  // about 1 / √n of their scatter or more, and a few points may do so.
  const double few =
      (is_sensitive(dynamics_) ? 64 : 24) * std::sqrt(small_.ratio / static_cast<double>(points_));
  const double chance = (dynamics_.smooth() && !is_sensitive(dynamics_)) || dynamics_.noisy()
                            ? 0
                            : std::max(few, 0.5) * small.root_mean_square;
  const double unclear = std::min(of_steps - least, std::max(2 * random, chance));
  // Where the parts of a mixture barely overlap, no point may show what that does to the entropy.
  const bool overlap =
      quantity.kind == Quantity::Kind::entropy && model_.initial->components().size() > 1;
  const double unseen =
      std::abs(value - centre) + beyond + (overlap ? 1 / static_cast<double>(points_) : 0);
  // The difference of two samples of the data has twice the variance of one.
  const double of_examples = other_examples_.about_first(k, c).interval() / std::numbers::sqrt2;
  const double unclear_rule = std::min(of_rule, chance);
  const double common = small.mean != 0 ? std::pow(small.mean / small.root_mean_square, 2) : 0;
  // The errors of the points and of the data's sample are independent.
  return {{.size = of_points + unseen + unclear + unclear_rule,
           .steps = of_steps - unclear,
           .field = of_examples + of_rule - unclear_rule,
           .order = order},
          common * of_points + std::abs(value - centre),
          std::hypot(of_points, of_examples) + unseen + of_steps + of_rule};
}

ErrorBounds Estimate::bounds(const Record& last, const Columns& beyond_last) const {
  const Columns columns = bounded_columns(last);
  const std::string main = model_.data ? "risk" : dynamics_.noisy() ? "potential_energy" : "energy";
  // Each step of noise has dimensions of its own.
  const bool many_dimensions = model_.parameters > 3 || dynamics_.noisy();
  // Beyond one dimension, the sizes at which the error falls faster than this are lucky ones.
  const double highest_order = model_.parameters > 1 ? 1 : 1.5;
  ErrorBounds bounds;
  bounds.details["error_work"] = rounded_bound(work_);
  for (std::size_t k = 0; k < times_.size(); ++k) {
    const bool at_end = k + 1 == times_.size();
    Columns& row = bounds.rows.emplace_back(Columns{{"time", times_[k]}});
    const std::vector<double> orders = k < known_ ? observed_orders(k) : std::vector<double>();
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const Quantity quantity(columns[c].first, model_.parameters);
      double& bound = row.emplace_back(quantity.name, NAN).second;
      if (k >= known_) continue;
      // The run's earlier points are gone, so those of the small sets stand in for them.
      const Columns& tails = at_end ? beyond_last : small_.rows[k].beyond;
      const double order =
          std::min(cautious_order(orders[c], orders, many_dimensions), highest_order);
      const Parts found = parts(k, c, quantity, order, is_clumped(last),
                                std::fmax(value_in(tails, quantity.name), 0));
      bound = rounded_bound(found.total);
      if (!at_end || std::isnan(bound)) continue;
      bounds.sources[quantity.name] = found.sources;
      if (quantity.name != main) continue;
      bounds.details["error_parts"] = {
          {"of", quantity.name},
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
  Estimate estimate(dynamics, start, marks, stop);
  if (!estimate.run()) return std::nullopt;
  ErrorBounds bounds = estimate.bounds(last, errors_beyond(dynamics, sets));
  explain_missing(dynamics, bounds.rows.back(), estimate.reached_the_end(), warnings);
  return bounds;
}

}  // namespace mirrorflow
