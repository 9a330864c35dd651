// What a run keeps of its past, so that other runs can repeat its steps and be compared with it.
#pragma once

#include <vector>

#include "mirrorflow/run.hpp"
#include "output/summary.hpp"
#include "points/characteristics/integrator.hpp"

namespace mirrorflow {

/// The end of a step.
struct Mark {
  long step = 0;
  double time = 0;
  bool implicit = false;
  std::vector<double> values{};  ///< of the bounded columns, at a few of the marks
};

std::vector<double> bounded_values(const Record& record);

/// Marks that are evenly spread over a run's steps, however many those become.
class StepLog {
 public:
  StepLog() = default;
  explicit StepLog(const Json& stored);
  Json to_json() const;

  /// Keeps the step if it is due, in place of an earlier one of the same number.
  void note(const IntegratorState& state, const Record& record);
  /// The last has values.
  std::vector<Mark> ending_with(const IntegratorState& state, const Record& record) const;

 private:
  /// Of the marks that have values. The others are up to 16 times as close.
  long stride_ = 1;
  std::vector<Mark> marks_;
};

}  // namespace mirrorflow
