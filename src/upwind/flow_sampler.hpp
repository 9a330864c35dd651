#pragma once

#include <vector>

#include "case/case.hpp"
#include "mesh/chart.hpp"

namespace mirrorflow {

/// Whether the user's own velocity depends on t.
bool has_formula_in_time(const Case& problem);

/// Looks at a prescribed velocity between the steps, so that none passes over a pulse or a jump. It
/// takes some hundred points of the box, at evenly spaced times and at the numbers that the
/// formulas name. Every rank gets the same answers without communicating.
class FlowSampler {
 public:
  FlowSampler(const Case& problem, const Chart& chart);

  struct Limit {
    double step;
    bool crosses_jump = false;  ///< it is as short as a step can be, and yet the velocity changes
  };
  /// The longest step, up to `longest`, over which the velocity changes by at most the share
  /// `change` of its size.
  Limit limit(double time, double longest, double change) const;

  /// Whether the velocity will later change by more than its present size, as after a lull.
  bool changes_later(double time);

 private:
  std::vector<double> velocities_at(double time) const;

  const PrescribedFlow& flow_;
  double end_;
  Points thetas_;
  std::vector<double> times_;
  double mean_speed_ = 0;  // over the whole run
  double next_change_ = -1;
};

}  // namespace mirrorflow
