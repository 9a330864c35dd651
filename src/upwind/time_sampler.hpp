#pragma once

#include <functional>
#include <vector>

#include "case/case.hpp"
#include "mesh/chart.hpp"

namespace mirrorflow {

/// Whether the user's own velocity depends on t.
bool has_formula_in_time(const Case& problem);

/// Looks at a prescribed velocity or a schedule between the steps, so that none passes over a pulse
/// or a jump. It takes some hundred points of the box, at evenly spaced times and at the numbers
/// that the formulas name. Every rank gets the same answers without communicating.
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

  /// Whether the values will later change by more than their present size, as after a lull. For a
  /// schedule any change counts.
  bool changes_later(double time);

 private:
  using Values = std::function<std::vector<double>(double time)>;
  /// `key` names the formulas, or starts their names.
  TimeSampler(const Case& problem, const std::string& key, Values values);
  double shortest_at(double time) const;
  void find_jumps();

  Values values_at_;
  double end_;
  bool schedule_;
  std::vector<double> times_;
  std::vector<double> jumps_;  // a time just after each
  double mean_size_ = 0;       // over the whole run
  double next_change_ = -1;
};

}  // namespace mirrorflow
