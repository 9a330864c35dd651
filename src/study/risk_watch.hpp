#pragma once

#include <algorithm>
#include <cmath>

namespace mirrorflow {

/// Says when a training should next measure its risk, which costs a pass over the data, so as not
/// to miss the update at which that falls to a target. The closer it gets, the more often.
class RiskWatch {
 public:
  RiskWatch(double target, double first_risk) : target_(target), risk_(first_risk) {}

  long next_update() const { return update_ + gap_; }

  /// At the fastest recent pace, the next look comes after a quarter of the way that is left.
  void note(long update, double risk) {
    pace_ = std::max(0.75 * pace_, std::abs(risk - risk_) / static_cast<double>(update - update_));
    gap_ = std::max(std::lround(std::fmin((risk - target_) / pace_ / 4, 2.0 * (update - update_))),
                    1L);
    update_ = update;
    risk_ = risk;
  }

 private:
  double target_;
  double risk_;
  double pace_ = 0;
  long update_ = 0;
  long gap_ = 1;
};

}  // namespace mirrorflow
