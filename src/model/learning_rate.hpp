#pragma once

#include <vector>

#include "formula/formula.hpp"

namespace mirrorflow {

/// A factor η(t) ≥ 0 on the whole right-hand side. It only changes the clock: the solution at t is
/// that of the rate 1 at the *flow time* s = ∫₀ᵗ η. The integral is good to about 13 digits, also
/// across jumps.
class LearningRate {
 public:
  /// For the times from 0 to `end`. Throws InputError, whose text goes on from the key's name.
  LearningRate(Formula rate, double end);

  double operator()(double time) const;
  double flow_time(double time) const;
  /// The first time at which that flow time is reached, or else the end.
  double time_at(double flow) const;

 private:
  double integral(double from, double to) const;
  void add_pieces(double from, double to, double whole, double negligible);

  Formula rate_;
  // The ends of pieces on each of which one rule is accurate, and their flow times.
  std::vector<double> times_{0};
  std::vector<double> flows_{0};
  long double total_ = 0;
  // A formula that moves in time asks for the same one at every point.
  mutable double last_flow_ = 0;
  mutable double last_time_ = 0;
};

}  // namespace mirrorflow
