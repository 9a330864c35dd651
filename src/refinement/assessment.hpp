// Watches one level as it is solved, and says what it calls for.
#pragma once

#include <optional>
#include <span>

#include "refinement/level.hpp"
#include "refinement/marginals.hpp"

namespace mirrorflow {

/// All the ranks that solve the level call every function.
class LevelAssessment {
 public:
  /// `asked` is the level as it was planned, and `level` has the set-up's choices too. The method
  /// is at time zero.
  LevelAssessment(const Case& asked, Case level, const Method& method, Communicator ranks);

  const Case& level() const { return level_; }

  /// For a checkpoint.
  Json progress() const;
  void restore(const Json& progress);

  /// After every step.
  void observe(Method& method);
  /// The work of the steps so far, with their share of the estimate of the errors.
  double work_of_steps(const Method& method) const;

  /// Without bounds the level has been given up, for that cause.
  TriedLevel conclude(Method& method, std::string cause, const std::optional<ErrorBounds>& bounds,
                      std::span<const TriedLevel> earlier);

 private:
  double tail(const Record& record) const;
  void improve_tolerances(const Accuracy& accuracy, std::span<const TriedLevel> earlier,
                          Case& better) const;
  void improve_mesh(Method& method, TriedLevel& found);

  FieldSettings asked_field_;
  Case level_;
  Communicator ranks_;
  Columns first_;
  double set_up_work_;
  double boundary_mass_ = 0;  // the most so far
  Marginals marginals_;
};

}  // namespace mirrorflow
