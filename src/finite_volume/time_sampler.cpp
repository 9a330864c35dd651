#include "finite_volume/time_sampler.hpp"

#include <algorithm>
#include <cmath>

#include "finite_volume/velocity/error_probe.hpp"
#include "formula/breaks.hpp"

namespace mirrorflow {
namespace {

constexpr int even_times = 4096;
constexpr std::size_t places = 128;
constexpr std::size_t most_breaks = 64;  // in one step
/// The step that crosses a jump is at most this share of the shortest pulse.
constexpr double share_of_pulse = 1e-6;
/// Over the time itself, it stays near what doubles can still divide.
constexpr double least_shortest_step = 4e-15;

/// Those that are not finite are left to the stage that meets them, which names the place.
double largest_gap(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = 0;
  for (std::size_t k = 0; k < a.size(); ++k) {
    const double gap = std::abs(a[k] - (b.empty() ? 0 : b[k]));
    if (std::isfinite(gap)) largest = std::max(largest, gap);
  }
  return largest;
}

double size_of(const std::vector<double>& values) { return largest_gap(values, {}); }

}  // namespace

bool has_formula_in_time(const Case& problem) {
  return problem.model().flow && !problem.model().flow->steady() &&
         !problem.model().flow->formulas().empty();
}

/// A schedule counts from its first value, so that a small change of a large term is still seen.
std::vector<TimeSampler> TimeSampler::all_of(const Case& problem, const Chart& chart) {
  const Model& model = problem.model();
  const Energy& energy = model.energy;
  const bool unsteady = model.flow && !model.flow->steady();
  if (!unsteady && !energy.scheduled() && !model.manufactured) return {};
  const Points thetas = spread_points(chart, places, 0);
  std::vector<TimeSampler> all;
  const auto add_schedule = [&](const Formula& formula, const Values& values) {
    all.push_back({problem, {&formula, 1}, true, [values, first = values(0)](double time) {
                     std::vector<double> changes = values(time);
                     std::ranges::transform(changes, first, changes.begin(), std::minus());
                     return changes;
                   }});
  };
  if (unsteady) {
    all.push_back({problem, model.flow->formulas(), false, [&model, thetas](double time) {
                     Points velocities(thetas.size(), thetas.dimension());
                     model.flow->evaluate(thetas, time, velocities);
                     return std::move(velocities.coordinates);
                   }});
  }
  if (model.exact && model.manufactured) {
    const Formula& exact = *model.exact;
    all.push_back({problem, {&exact, 1}, false, [&exact, thetas](double time) {
                     std::vector<double> values(thetas.size());
                     exact.evaluate(thetas, time, values);
                     return values;
                   }});
  }
  if (energy.temperature_schedule)
    add_schedule(*energy.temperature_schedule,
                 [&energy](double time) { return std::vector{energy.at(time).temperature}; });
  if (energy.weight_decay_schedule)
    add_schedule(*energy.weight_decay_schedule,
                 [&energy](double time) { return std::vector{energy.at(time).weight_decay}; });
  if (energy.confinement && energy.moving_confinement) {
    add_schedule(*energy.confinement, [&energy, thetas](double time) {
      Energy now = energy.at(time);
      now.weight_decay = 0;
      return now.external(thetas);
    });
  }
  return all;
}

TimeSampler::TimeSampler(const Case& problem, std::span<const Formula> formulas, bool schedule,
                         Values values)
    : formulas_(formulas),
      values_at_(std::move(values)),
      end_(problem.times().end),
      schedule_(schedule) {
  std::vector<double> sizes;
  for (int k = 0; k < even_times; ++k) {
    // The offsets vary, so that the times fall in step with no periodic formula.
    times_.push_back(end_ * (k + std::fmod(0.5 + 0.6180339887498949 * k, 1.0)) / even_times);
    sizes.push_back(size_of(values_at_(times_.back())));
  }
  // Without the largest hundredth, lest a singularity or a pulse set the scale for the rest.
  std::ranges::sort(sizes);
  for (int k = 0; k < even_times - even_times / 100; ++k) mean_size_ += sizes[k] / even_times;
  largest_size_ = sizes.back();
  double time = 0;
  for (int k = 0; k < 4 * most_breaks && time < end_; ++k)
    measure_pulse(time = times_.emplace_back(next_break(formulas_, time, end_).time));
  // A long step may begin or end where a pulse has this size, and must gain little by that.
  double least = 1e-9 * largest_size_;
  for (const auto& pulse : pulses_) least = std::min(least, 1e-4 * pulse.second / end_);
  mean_size_ = std::max(mean_size_, least);
  std::ranges::sort(times_);
}

/// Its width is the time in which it changes by half of its size.
void TimeSampler::measure_pulse(double time) {
  const std::vector<double> top = values_at_(time);
  const double size = size_of(top);
  largest_size_ = std::max(largest_size_, size);
  if (std::ranges::any_of(top, [](double value) { return std::isinf(value); }))
    pulses_.emplace_back(time, INFINITY);
  if (size == 0 || time == end_) return;
  double width = end_ - time;
  while (largest_gap(values_at_(time + width), top) > size / 2) width /= 2;
  width = std::max(width, least_shortest_step * time);
  pulses_.emplace_back(time, size * width);
  if (width < end_ - time)
    shortest_step_ = std::clamp(share_of_pulse * width / time, least_shortest_step, shortest_step_);
}

/// With a stopping rule the end may be far off, so it counts for at most a unit of time.
double TimeSampler::shortest_at(double time) const {
  return shortest_step_ * std::max(time, std::min(end_ / even_times, 1.0));
}

TimeSampler::Limit TimeSampler::limit(double time, double longest, double change) const {
  std::vector<double> times;
  const double horizon = std::min(time + longest + shortest_at(time), end_);
  for (Break next{time}; next.time < horizon && !next.jump;) {
    next = next_break(formulas_, next.time, horizon);
    const double margin = shortest_at(next.time);
    if (next.jump && next.time - time <= 1.5 * margin) return {2 * margin, true};
    if (next.jump) longest = std::min(longest, next.time - time - margin / 2);
    if (times.size() == most_breaks) longest = std::min(longest, next.time - time);
    if (next.time >= std::min(time + longest, end_)) break;
    times.push_back(next.time);
  }
  const std::vector<double> now = values_at_(time);
  // A change of 1 would let the values vanish unnoticed.
  const double allowed = std::min(change, 0.5) * std::max(size_of(now), mean_size_);
  const auto strays = [&](double later) { return largest_gap(values_at_(later), now) > allowed; };
  const double last = std::min(time + longest, end_);
  times.insert(times.end(), std::ranges::upper_bound(times_, time),
               std::ranges::upper_bound(times_, last));
  for (const double fraction : {0.31, 0.64, 1.0}) times.push_back(std::lerp(time, last, fraction));
  std::ranges::sort(times);
  const auto first_stray = std::ranges::find_if(times, strays);
  if (first_stray == times.end()) return {longest};

  const double shortest = shortest_at(time);
  double good = first_stray == times.begin() ? time : *(first_stray - 1);
  for (double bad = *first_stray; bad - good > shortest_at(good) / 4;) {
    const double middle = (good + bad) / 2;
    (strays(middle) ? bad : good) = middle;
  }
  return good - time > shortest ? Limit{good - time} : Limit{2 * shortest, true};
}

/// The steps shrink as the values grow, so a pole never passes.
bool TimeSampler::pulse_passes(double time, double step, double steps) const {
  // Beside a pulse, the values at two other times are alike.
  if (100 * largest_gap(values_at_(0.382 * end_), values_at_(0.618 * end_)) >= largest_size_)
    return false;
  const std::vector<double> now = values_at_(time);
  const double each_step = size_of(now) * step;
  for (const auto& [top, integral] : pulses_) {
    if (top > time && each_step > 0 && integral > steps * each_step) return false;
  }
  const auto next = std::ranges::upper_bound(times_, time);
  const double top = next == times_.end() ? end_ : *next;
  for (long taken = 1; taken < steps; taken *= 2) {
    // Just after a pulse, the step still comes from the speed within it.
    for (const double then :
         {time + taken * step, std::min(time + taken * step, top), time - step}) {
      const double change = largest_gap(values_at_(std::clamp(then, 0.0, end_)), now);
      if (taken * largest_size_ < steps * change) return true;
    }
  }
  return false;
}

bool TimeSampler::changes_later(double time) {
  // The step across a jump has not yet felt it.
  if (next_break(formulas_, time, std::max(time - 3 * shortest_at(time), 0.0)).jump) return true;
  const std::vector<double> now = values_at_(time);
  const double size = size_of(now) * (schedule_ ? 1e-9 : 1);
  const auto differs = [&](double later) { return largest_gap(values_at_(later), now) > size; };
  if (time < next_change_ && differs(next_change_)) return true;
  const auto found = std::find_if(std::ranges::upper_bound(times_, time), times_.end(), differs);
  if (found != times_.end()) next_change_ = *found;
  return found != times_.end();
}

}  // namespace mirrorflow
