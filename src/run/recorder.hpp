#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/history.hpp"
#include "formats/summary.hpp"
#include "run/checkpoint.hpp"
#include "run/frames.hpp"
#include "upwind/solver.hpp"

namespace mirrorflow {

/// Keeps a run's folder up to date with its solver. All ranks call every function.
class Recorder {
 public:
  /// Carries on from a checkpoint, or without one clears the folder.
  Recorder(Solver& solver, OutputFolder& folder, const Checkpoint* resumed);

  bool history_complete() const { return history_.complete(); }

  /// The history's row, and a frame if one is due.
  void record();

  /// This rank's own view of whether the case asks for a checkpoint now.
  bool checkpoint_due() const;
  void checkpoint(const Tally& tally);

  void summarise(std::string_view status, Json details);

 private:
  Solver& solver_;
  OutputFolder& folder_;
  Settings identity_;
  History history_;
  Frames frames_;
  long saved_step_;
  Stopwatch since_saved_;
};

}  // namespace mirrorflow
