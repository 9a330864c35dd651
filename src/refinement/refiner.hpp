// Takes a run from coarse to fine, until its stated errors meet refine.tolerance. It chooses the
// method, the coordinates, the box and the size of each level from what the earlier ones showed.
// Its choices rest on counted work and never on the clock, so they are the same on any machine.
#pragma once

#include <optional>
#include <vector>

#include "method/job.hpp"
#include "refinement/assessment.hpp"
#include "refinement/planner.hpp"

namespace mirrorflow {

/// All ranks call every function.
class Refiner {
 public:
  /// If it is brief, it does not report the levels that it leaves.
  Refiner(Case problem, const Job& job, bool brief);

  /// Goes on from a stored run's summary or checkpoint, which has the `details`. Any later level
  /// keeps the times of its frames.
  void resume(const Json& stored, const std::vector<double>& frame_times);
  /// Whether the table [refine] differs from that run's.
  bool asks_anew() const { return asks_anew_; }

  const NextLevel& next() const { return next_; }
  /// Before it is written: gives it more cells, if it has too few for the job's ranks.
  void fit_ranks();
  /// Whether no finer level can follow it. Its warnings and failures are then the run's own.
  bool size_is_final() const;

  /// It is at time zero. The case has what its set-up chose.
  void begin(const Case& set_up, const Method& method, const Communicator& ranks);
  LevelAssessment& assessment() { return assessment_.value(); }

  /// After every step. False if the level is given up, and another is to be solved.
  bool goes_on(Method& method, const Diagnostics& found);
  /// At the level's end. True if it is the result, and otherwise another is to be solved.
  bool accepts(Method& method, const std::optional<ErrorBounds>& bounds, Warnings& warnings);
  /// The level threw, and another is to be solved. The last one must not be reported so.
  void failed();

  /// Why the method was chosen, if there was a choice.
  std::string reason() const;
  /// The entry `refinement` of the summary.
  Json details() const;

 private:
  std::string doubt(const Method& method, const Diagnostics& found) const;
  bool move_on(TriedLevel done);
  void warn_if_missed(Warnings& warnings) const;

  Case problem_;
  const Job& job_;
  bool brief_;
  Json request_;
  bool asks_anew_ = false;
  std::vector<double> kept_times_;
  std::vector<TriedLevel> earlier_;
  NextLevel next_;
  std::optional<LevelAssessment> assessment_;
  std::optional<TriedLevel> result_;
};

}  // namespace mirrorflow
