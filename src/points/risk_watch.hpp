#pragma once

#include "points/ensemble.hpp"

namespace mirrorflow {

/// Says when a training should next measure its risk, which costs a pass over the data, so as not
/// to miss the update at which that falls to time.stop_risk. The closer it gets, the more often.
class RiskWatch {
 public:
  /// From the ensemble's present risk. Keeps a reference to the case. All ranks call it.
  RiskWatch(const Ensemble& ensemble, const Training& training, double risk);

  /// The update after which to measure, if that lies in (`done`, `last`].
  std::optional<long> next_look(long done, long last);
  void note(long update, double risk);

  Json save() const;
  /// Does nothing if that was a watch for another risk.
  void restore(const Json& stored);

 private:
  double progress(long updates) const;
  std::vector<double> schedules(long update) const;

  const Case& problem_;
  double time_step_;
  Points probe_;  // a θ at which a moving confinement is followed
  long update_;   // at which the risk was last measured
  double risk_;
  double pace_ = 0;   // the change of the risk with the `progress`
  double noise_ = 0;  // its rise with the root of that
  double gap_ = 1;    // in progress, until the next measurement
};

}  // namespace mirrorflow
