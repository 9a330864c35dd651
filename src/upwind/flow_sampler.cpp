#include "upwind/flow_sampler.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "mesh_field/error_probe.hpp"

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

double speed_of(const std::vector<double>& velocities) { return largest_gap(velocities, {}); }

/// However short a pulse is, its formula names its ends or its middle: t > 3 && t < 3.001.
std::vector<double> named_times(const Settings& settings) {
  std::vector<double> numbers;
  for (const auto& [key, text] : settings) {
    if (!key.starts_with("velocity.")) continue;
    for (const char* at = text.data(); at < text.data() + text.size(); ++at) {
      if (std::isdigit(static_cast<unsigned char>(*at)) == 0 && *at != '.') continue;
      double number = 0;
      at = std::max(at, std::from_chars(at, text.data() + text.size(), number).ptr - 1);
      numbers.push_back(number);
    }
  }
  std::ranges::sort(numbers);
  for (std::size_t k = numbers.size(); k-- > 1;)
    numbers.push_back((numbers[k - 1] + numbers[k]) / 2);
  return numbers;
}

}  // namespace

bool has_formula_in_time(const Case& problem) {
  return problem.model.flow && !problem.model.flow->steady() &&
         problem.model_settings.at("velocity.type") == "\"formula\"";
}

FlowSampler::FlowSampler(const Case& problem, const Chart& chart)
    : flow_(*problem.model.flow),
      end_(problem.time.end),
      thetas_(spread_points(chart, places, 0)),
      times_(named_times(problem.model_settings)) {
  std::vector<double> speeds;
  for (int k = 0; k < even_times; ++k) {
    // The offsets vary, so that the times fall in step with no periodic formula.
    times_.push_back(end_ * (k + std::fmod(0.5 + 0.6180339887498949 * k, 1.0)) / even_times);
    speeds.push_back(speed_of(velocities_at(times_.back())));
  }
  // Without the fastest hundredth, lest a singularity or a pulse set the scale for the rest.
  std::ranges::sort(speeds);
  for (int k = 0; k < even_times - even_times / 100; ++k) mean_speed_ += speeds[k] / even_times;
  std::erase_if(times_, [&](double time) { return time > end_; });
  std::ranges::sort(times_);
}

std::vector<double> FlowSampler::velocities_at(double time) const {
  Points velocities(thetas_.size());
  flow_.evaluate(thetas_, time, velocities);
  return std::move(velocities.coordinates);
}

FlowSampler::Limit FlowSampler::limit(double time, double longest, double change) const {
  const std::vector<double> now = velocities_at(time);
  const double allowed = change * std::max(speed_of(now), mean_speed_);
  const auto strays = [&](double later) {
    return largest_gap(velocities_at(later), now) > allowed;
  };
  const double last = std::min(time + longest, end_);
  std::vector<double> times(std::ranges::upper_bound(times_, time),
                            std::ranges::upper_bound(times_, last));
  for (const double fraction : {0.31, 0.64, 1.0}) times.push_back(std::lerp(time, last, fraction));
  std::ranges::sort(times);
  const auto first_stray = std::ranges::find_if(times, strays);
  if (first_stray == times.end()) return {longest};

  const double shortest = shortest_step * std::max(time, end_ / even_times);
  double good = first_stray == times.begin() ? time : *(first_stray - 1);
  for (double bad = *first_stray; bad - good > shortest / 4;) {
    const double middle = (good + bad) / 2;
    (strays(middle) ? bad : good) = middle;
  }
  return good - time > shortest ? Limit{good - time} : Limit{2 * shortest, true};
}

bool FlowSampler::changes_later(double time) {
  if (time < next_change_) return true;
  const std::vector<double> now = velocities_at(time);
  const double speed = speed_of(now);
  const auto found =
      std::find_if(std::ranges::upper_bound(times_, time), times_.end(),
                   [&](double later) { return largest_gap(velocities_at(later), now) > speed; });
  if (found != times_.end()) next_change_ = *found;
  return found != times_.end();
}

}  // namespace mirrorflow
