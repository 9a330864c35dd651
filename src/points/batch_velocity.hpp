#pragma once

#include <functional>

#include "points/random.hpp"
#include "points/schedule_rule.hpp"
#include "points/training.hpp"
#include "velocity/velocity.hpp"

namespace mirrorflow {

/// The velocity as an update of a training sees it, from one random batch. The interaction is
/// sampled as the data are: each sample has one random unit as every unit's partner. That is
/// unbiased, and an update costs n and not n².
class BatchVelocity {
 public:
  /// Keeps a reference to the case.
  BatchVelocity(const Case& problem, const Training& training, const Communicator& ranks);

  /// Adds `scale` times the velocity. `observe` gets the examples, some at a time. All ranks call
  /// it.
  void add(long update, double scale, const Points& thetas, Points& sums,
           const std::function<void(const Samples&)>& observe = {});

  // Its two parts. The given terms are taken at the times of the update's `ScheduleRule`.
  void add_sampled(long update, double scale, const Points& thetas, Points& sums,
                   const std::function<void(const Samples&)>& observe = {});
  void add_given(double time, double scale, const Points& thetas, Points& sums) const {
    velocity_.add_given(time, scale, thetas, sums);
  }
  const std::vector<std::pair<double, double>>& schedule(long update) { return schedule_(update); }

  // Their means over an update, so that the updates add up to their integrals.
  double learning_rate(long update) const;
  double temperature(long update);

 private:
  void draw_examples(long update, int first, int count);

  const Case& problem_;
  Training training_;
  Communicator ranks_;
  Random random_;
  Velocity velocity_;
  ScheduleRule schedule_;
  Draw draw_;
  std::vector<double> uniforms_;
};

/// One of `width` units that the ranks share evenly, on every rank. All ranks call it.
std::vector<double> unit_of_all(const Points& thetas, std::size_t number, std::size_t width,
                                const Communicator& ranks);

}  // namespace mirrorflow
