#pragma once

#include <optional>

#include "run/checkpoint_observer.hpp"
#include "run/frame_observer.hpp"
#include "run/history_observer.hpp"
#include "run/methods.hpp"
#include "run/resume.hpp"
#include "run/run_case.hpp"

namespace mirrorflow {

/// A method, the time loop and its observers. All ranks call every function.
class Run {
 public:
  /// Sets the method up. The training, the folder and the stored run may be null.
  Run(const Case& problem, const Training* training, const Job& job, const RunHooks& hooks,
      OutputFolder* folder, StoredRun* stored);

  RunOutcome operator()();

  /// The files that a run claims before its first step.
  static std::vector<std::string> file_names(const Solver& solver);

 private:
  enum class Ending { finished, stopped, superseded };

  void say(const std::string& text) const;
  bool prepare();
  void open_folder(const std::optional<Json>& checkpoint);
  Ending march(bool resumed);
  void tell_warnings();
  bool estimate_errors(bool took_steps);
  bool advance(CheckpointObserver& checkpoints);
  Json checkpoint_description();
  Json progress_details() const;
  void summarise(std::string_view status, const std::string& error = {});
  RunOutcome outcome(bool finished) const;

  const Training* training_;
  const Job& job_;
  const RunHooks& hooks_;
  OutputFolder* folder_;
  StoredRun* stored_;
  Stopwatch since_start_;
  const Solver solver_;
  const Case& problem_ = solver_.problem;
  Method& method_ = *solver_.method;
  double setup_seconds_;
  double solve_seconds_ = 0;  // of all the jobs so far
  Traffic traffic_;           // of this job's steps
  Warnings warnings_;
  Settings identity_;
  std::optional<ErrorBounds> errors_;
  double error_seconds_ = 0;
  Poll poll_;
  std::optional<HistoryObserver> history_;
  std::optional<FrameObserver> frames_;
};

}  // namespace mirrorflow
