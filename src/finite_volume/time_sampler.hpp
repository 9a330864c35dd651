#pragma once

#include <functional>
#include <vector>

#include "input/case.hpp"
#include "mesh/chart.hpp"

namespace mirrorflow {

/// Whether the user's own velocity depends on t.
bool has_formula_in_time(const Case& problem);

/// Looks at a prescribed velocity or a schedule between the steps, so that none passes over a pulse
/// or a jump. It takes some hundred points of the box, at evenly spaced times and at the
/// formulas' breaks. Every rank gets the same answers without communicating.
class TimeSampler {
 public:
  /// One for each thing in the case that depends on t.
  static std::vector<TimeSampler> all_of(const Case& problem, const Chart& chart);

  struct Limit {
    double step;
    bool crosses_jump = false;  ///< it is as short as a step can be, and yet the values change
  };
  /// The longest step, up to `longest`, over which the values change by at most the share `change`
  /// of their size.
  Limit limit(double time, double longest, double change) const;

  /// Whether this is within a pulse that so many steps will get through, starting with that one.
  bool pulse_passes(double time, double step, double steps) const;

  /// Whether the values will later change by more than their present size, as after a lull. For a
  /// schedule any change counts.
  bool changes_later(double time);

 private:
  using Values = std::function<std::vector<double>(double time)>;
  TimeSampler(const Case& problem, std::span<const Formula> formulas, bool schedule, Values values);
  void measure_pulse(double time);
  double shortest_at(double time) const;

  std::span<const Formula> formulas_;
  Values values_at_;
  double end_;
  bool schedule_;
  std::vector<std::pair<double, double>> pulses_;  // the time of each, and about its integral
  double shortest_step_ = 1e-10;                   // which crosses a jump, over the time itself
  std::vector<double> times_;
  double mean_size_ = 0;  // over the whole run
  double largest_size_ = 0;
  double next_change_ = -1;
};

}  // namespace mirrorflow
