#pragma once

#include <functional>

#include "core/reduction.hpp"
#include "method/job.hpp"
#include "run/observer.hpp"

namespace mirrorflow {

/// Saves the state when the case asks for that, and when the job has to stop. The ranks agree on
/// both through the poll, which must not be asked once the observer is gone.
class CheckpointObserver final : public Observer {
 public:
  /// Makes the other results safe up to the present step, and returns the run's part of the
  /// checkpoint's description.
  using Describe = std::function<Json()>;

  /// Without a folder, it only watches for the stop.
  CheckpointObserver(const Case& problem, const Job& job, OutputFolder* folder, const Record& first,
                     bool resumed, Describe describe, Poll& poll);

  void observe(Method& method) override;
  /// Does nothing if the present step is saved already.
  void save(Method& method);

  bool stopping() const { return stopping_; }

 private:
  bool due(const Method& method) const;

  const Case& problem_;
  const Job& job_;
  OutputFolder* folder_;
  long first_step_;
  std::pair<long, double> saved_;  // the step and the time
  Describe describe_;
  Stopwatch since_saved_;
  const Poll& poll_;
  // Its questions: whether there was a signal, that or the end of the job's time, and whether the
  // last checkpoint is too old.
  std::size_t signalled_;
  std::size_t must_stop_;
  std::size_t overdue_;
  bool stopping_ = false;
};

}  // namespace mirrorflow
