#include "upwind/time_sampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "mesh_field/error_probe.hpp"
#include "mesh_field/plan.hpp"
#include "model/formula_text.hpp"

namespace mirrorflow {
namespace {

constexpr int even_times = 4096;
constexpr std::size_t places = 128;
/// The step that crosses a jump, over the time itself.
constexpr double shortest_step = 1e-10;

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

std::vector<double> named_times(const Settings& settings, const std::string& prefix) {
  std::string texts;
  for (const auto& [key, text] : settings) {
    if (key.starts_with(prefix)) texts += text + ' ';
  }
  return times_named_in(texts);
}

}  // namespace

bool has_formula_in_time(const Case& problem) {
  return problem.model.flow && !problem.model.flow->steady() &&
         problem.model_settings.at("velocity.type") == "\"formula\"";
}

/// A schedule counts from its first value, so that a small change of a large term is still seen.
std::vector<TimeSampler> TimeSampler::all_of(const Case& problem, const Chart& chart) {
  const Model& model = problem.model;
  const Energy& energy = model.energy;
  const bool unsteady = model.flow && !model.flow->steady();
  if (!unsteady && !energy.scheduled()) return {};
  const Points thetas = spread_points(chart, places, 0);
  std::vector<TimeSampler> all;
  const auto add_schedule = [&](const char* key, const Values& values) {
    all.push_back({problem, key, [values, first = values(0)](double time) {
                     std::vector<double> changes = values(time);
                     std::ranges::transform(changes, first, changes.begin(), std::minus());
                     return changes;
                   }});
  };
  if (unsteady) {
    all.push_back({problem, "velocity.", [&model, thetas](double time) {
                     Points velocities(thetas.size(), thetas.dimension());
                     model.flow->evaluate(thetas, time, velocities);
                     return std::move(velocities.coordinates);
                   }});
  }
  if (energy.temperature_schedule)
    add_schedule("energy.temperature",
                 [&energy](double time) { return std::vector{energy.at(time).temperature}; });
  if (energy.weight_decay_schedule)
    add_schedule("energy.weight_decay",
                 [&energy](double time) { return std::vector{energy.at(time).weight_decay}; });
  if (energy.moving_confinement) {
    add_schedule("energy.confinement", [&energy, thetas](double time) {
      Energy now = energy.at(time);
      now.weight_decay = 0;
      return external_values(now, thetas);
    });
  }
  return all;
}

TimeSampler::TimeSampler(const Case& problem, const std::string& key, Values values)
    : values_at_(std::move(values)),
      end_(problem.time.end),
      schedule_(!problem.model.flow),
      times_(named_times(problem.model_settings, key)) {
  std::vector<double> sizes;
  for (int k = 0; k < even_times; ++k) {
    // The offsets vary, so that the times fall in step with no periodic formula.
    times_.push_back(end_ * (k + std::fmod(0.5 + 0.6180339887498949 * k, 1.0)) / even_times);
    sizes.push_back(size_of(values_at_(times_.back())));
  }
  // Without the largest hundredth, lest a singularity or a pulse set the scale for the rest.
  std::ranges::sort(sizes);
  for (int k = 0; k < even_times - even_times / 100; ++k) mean_size_ += sizes[k] / even_times;
  mean_size_ = std::max(mean_size_, 1e-9 * sizes.back());
  std::erase_if(times_, [&](double time) { return time > end_; });
  std::ranges::sort(times_);
  find_jumps();
}

double TimeSampler::shortest_at(double time) const {
  return shortest_step * std::max(time, end_ / even_times);
}

/// Between two times whose values differ much faster than those beside them, halves the interval
/// toward the larger difference. Only a jump keeps its size.
void TimeSampler::find_jumps() {
  std::vector<double> times{0};
  std::ranges::copy(times_, std::back_inserter(times));
  times.push_back(end_);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  std::vector<double> rates;
  std::vector<double> before = values_at_(0);
  for (std::size_t k = 1; k < times.size(); ++k) {
    std::vector<double> after = values_at_(times[k]);
    rates.push_back(largest_gap(before, after) / (times[k] - times[k - 1]));
    before = std::move(after);
  }
  for (std::size_t k = 0; k < rates.size(); ++k) {
    double slowest = rates[k];
    for (std::size_t n = k - std::min<std::size_t>(k, 3); n < std::min(k + 4, rates.size()); ++n)
      slowest = std::min(slowest, rates[n]);
    if (!(rates[k] > 3 * slowest)) continue;
    std::array ends{times[k], times[k + 1]};
    std::array values{values_at_(ends[0]), values_at_(ends[1])};
    const double least = std::max(rates[k] * (ends[1] - ends[0]) / 4, 1e-9 * mean_size_);
    while (largest_gap(values[0], values[1]) > least) {
      if (ends[1] - ends[0] <= shortest_at(ends[1]) / 4) {
        jumps_.push_back(ends[1]);
        break;
      }
      const double middle = (ends[0] + ends[1]) / 2;
      std::vector<double> there = values_at_(middle);
      const int moved = largest_gap(values[0], there) > largest_gap(there, values[1]) ? 1 : 0;
      ends[moved] = middle;
      values[moved] = std::move(there);
    }
  }
}

TimeSampler::Limit TimeSampler::limit(double time, double longest, double change) const {
  if (const auto jump = std::ranges::upper_bound(jumps_, time); jump != jumps_.end()) {
    const double margin = shortest_at(*jump);
    if (*jump - time <= 1.5 * margin) return {2 * margin, true};
    longest = std::min(longest, *jump - time - margin / 2);
  }
  const std::vector<double> now = values_at_(time);
  // A change of 1 would let the values vanish unnoticed.
  const double allowed = std::min(change, 0.5) * std::max(size_of(now), mean_size_);
  const auto strays = [&](double later) { return largest_gap(values_at_(later), now) > allowed; };
  const double last = std::min(time + longest, end_);
  std::vector<double> times(std::ranges::upper_bound(times_, time),
                            std::ranges::upper_bound(times_, last));
  for (const double fraction : {0.31, 0.64, 1.0}) times.push_back(std::lerp(time, last, fraction));
  std::ranges::sort(times);
  const auto first_stray = std::ranges::find_if(times, strays);
  if (first_stray == times.end()) return {longest};

  const double shortest = shortest_at(time);
  double good = first_stray == times.begin() ? time : *(first_stray - 1);
  for (double bad = *first_stray; bad - good > shortest / 4;) {
    const double middle = (good + bad) / 2;
    (strays(middle) ? bad : good) = middle;
  }
  return good - time > shortest ? Limit{good - time} : Limit{2 * shortest, true};
}

bool TimeSampler::changes_later(double time) {
  if (time < next_change_) return true;
  const std::vector<double> now = values_at_(time);
  const double size = size_of(now) * (schedule_ ? 1e-9 : 1);
  const auto found =
      std::find_if(std::ranges::upper_bound(times_, time), times_.end(),
                   [&](double later) { return largest_gap(values_at_(later), now) > size; });
  if (found != times_.end()) next_change_ = *found;
  return found != times_.end();
}

}  // namespace mirrorflow
