#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/summary.hpp"
#include "run/checkpoint.hpp"
#include "run/report.hpp"

namespace mirrorflow {

/// What a folder holds of a run that is to be resumed. All ranks call every function.
class StoredRun {
 public:
  /// Gives the case the earlier run's choices. Throws InputError if it is another case.
  StoredRun(OutputFolder& folder, Case& problem);

  /// Its summary, if it has already gone as far as the case asks.
  const std::optional<Json>& finished() const { return finished_; }

  /// The setting of the step's size in which the case differs from the finished run, if any.
  std::string unapplied_change(const Case& problem) const;

  struct State {
    Checkpoint description;
    Plane masses;
  };

  /// The newest checkpoint that is whole, or nothing if there never was one. Throws InputError if
  /// all are damaged, since starting afresh would discard the results.
  std::optional<State> load(const Solver& solver, Warnings& warnings);

 private:
  void require_not_past(double reached, const Case& problem) const;

  OutputFolder& folder_;
  std::optional<Json> finished_;
  std::vector<std::pair<std::string, std::optional<Checkpoint>>> checkpoints_;
};

}  // namespace mirrorflow
