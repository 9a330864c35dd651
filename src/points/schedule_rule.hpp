#pragma once

#include <utility>
#include <vector>

#include "input/case.hpp"

namespace mirrorflow {

/// The times at which an update takes the energy's schedules. That is its start, unless a schedule
/// jumps or turns sharply within the update. It then gets their mean, so that a pulse counts in
/// full.
class ScheduleRule {
 public:
  ScheduleRule(const Case& problem, double time_step);

  /// Pairs of a time and its share of the update.
  const std::vector<std::pair<double, double>>& operator()(long update);

 private:
  std::vector<Formula> formulas_;
  std::shared_ptr<const LearningRate> rate_;
  double time_step_;
  // Many updates are looked at together, which is enough for most.
  long block_ = -1;
  bool block_is_resolved_ = true;
  long update_ = -1;
  std::vector<std::pair<double, double>> rule_;
};

}  // namespace mirrorflow
