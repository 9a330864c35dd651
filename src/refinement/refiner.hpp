// Takes a run from coarse to fine, until its stated errors meet refine.tolerance. It chooses the
// method, the coordinates, the box and the size of each level from what the earlier ones showed.
// Its choices rest on counted work and never on the clock, so they are the same on any machine.
#pragma once

#include <optional>
#include <vector>

#include "method/job.hpp"
#include "refinement/level.hpp"
#include "refinement/marginals.hpp"

namespace mirrorflow {

/// All ranks call every function.
class Refiner {
 public:
  Refiner(Case problem, const Job& job);

  /// Goes on from a stored run's summary or checkpoint, which has the `details`. Any later level
  /// keeps the times of its frames.
  void resume(const Json& stored, const std::vector<double>& frame_times);
  /// Whether the table [refine] differs from that run's.
  bool asks_anew() const { return asks_anew_; }

  /// The case to be solved next.
  const Case& level() const { return level_; }
  /// Whether it is likely to be the last, or takes too long to be solved without checkpoints.
  bool worth_writing() const;
  /// Before it is written: gives it more cells, if it has too few for the job's ranks.
  void fit_ranks();
  /// Whether it is solved to its end, whatever happens.
  bool is_last() const { return last_; }
  /// Whether no finer level can follow. Its warnings and failures are then the run's own.
  bool size_is_final() const;

  /// The level is set up, with these choices. It starts at time zero, unless `restore` follows.
  void begin(const Case& with_choices, Method& method, const Communicator& ranks);
  /// Of the state within the level, for a checkpoint.
  Json progress() const;
  void restore(const Json& progress);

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
  struct Progress {
    Columns first;
    double boundary_mass = 0;  // the most
    Marginals marginals;
  };

  double spent() const;
  std::vector<Case> untried() const;
  std::string doubt(const Method& method, const Diagnostics& found) const;
  double tail(const Record& record) const;
  Level assess(Method& method, std::string cause, const std::optional<ErrorBounds>& bounds);
  bool move_on(Level done);
  void choose(const Plan& plan, bool has_rival);
  std::optional<std::size_t> best() const;
  void warn_if_missed(Warnings& warnings) const;

  Case problem_;
  const Job& job_;
  Communicator ranks_;  // that solve the level
  Json request_;
  std::vector<double> kept_times_;
  std::vector<Level> levels_;
  std::optional<Level> result_;
  Case level_;
  Case set_up_;  // the level with the set-up's choices
  double set_up_work_ = 0;
  double forecast_ = 0;
  double most_work_ = HUGE_VAL;
  bool promising_ = false;
  bool last_ = false;
  bool asks_anew_ = false;
  Progress progress_;
};

}  // namespace mirrorflow
