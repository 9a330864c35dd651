#pragma once

#include <optional>
#include <string>
#include <vector>

#include "method/method.hpp"

namespace mirrorflow {

struct Training;

/// Whose results they are. The training is null for a run.
inline const char* command_of(const Training* training) {
  return training != nullptr ? "train" : "run";
}

/// A training's also has its options, and the risk at which it is to stop. All ranks call it.
Settings identity_of(const Case& problem, const Training* training);

/// What a folder holds of a run that is to be resumed. All ranks call every function.
class StoredRun {
 public:
  /// Throws InputError if it is a run of another case.
  StoredRun(OutputFolder& folder, Case problem, const Training* training = nullptr);

  /// The case, with the stored run's choices for the keys that it leaves open.
  const Case& problem() const { return problem_; }

  /// Its summary, if it has already gone as far as the case asks.
  const std::optional<Json>& finished() const { return finished_; }

  /// Makes it count as unfinished, so that its end is judged again.
  void reopen() { finished_.reset(); }

  /// The setting of the step's size in which the case differs from the finished run, if any.
  Diagnostic::Fields unapplied_change() const;

  /// Restores the newest checkpoint that is whole and returns its description, or nothing if there
  /// never was one. Throws InputError if all are damaged, since starting afresh would discard the
  /// results.
  std::optional<Json> restore(Method& method, Warnings& warnings);

  /// Throws as `restore` would, and changes no file.
  void require_restorable(Method& method) const;

 private:
  using Checkpoint = std::pair<std::string, std::optional<Json>>;  // its name and description

  const Checkpoint& restore_newest(Method& method) const;
  void require_not_past(double reached, double risk) const;

  OutputFolder& folder_;
  Case problem_;
  bool training_;           // whose updates owe nothing to the settings of a step
  bool same_stop_ = false;  // whether it is a training that was to stop at the same risk
  std::optional<Json> finished_;
  std::vector<Checkpoint> checkpoints_;
};

}  // namespace mirrorflow
