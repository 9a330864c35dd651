#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/communicator.hpp"

namespace mirrorflow {

/// Sums and maxima over the ranks that travel together. On many ranks a reduction costs its
/// latency, whatever it carries. The values must stay in place until `run` replaces them.
class Reduction {
 public:
  void sum(std::span<double> values) { sums_.push_back(values); }
  void sum(double& value) { sum({&value, 1}); }
  /// A NaN on any rank gives +∞.
  void max(std::span<double> values) { maxima_.push_back(values); }
  void max(double& value) { max({&value, 1}); }

  /// All ranks call it, after the same calls of the others.
  void run(const Communicator& ranks);

 private:
  std::vector<std::span<double>> sums_;
  std::vector<std::span<double>> maxima_;
};

/// Questions that each rank answers for itself, and that all must act on if any says yes.
class Poll {
 public:
  /// Returns the question's number. All ranks add the same questions.
  std::size_t add(std::function<bool()> question);

  /// Asks them now, as a part of a reduction that is made anyway.
  void join(Reduction& reduction);
  /// Asks them, unless they have joined a reduction since the last call. All ranks call it.
  void settle(const Communicator& ranks);
  bool operator[](std::size_t question) const { return answers_[question] > 0; }

 private:
  std::vector<std::function<bool()>> questions_;
  std::vector<double> answers_;
  bool joined_ = false;
};

}  // namespace mirrorflow
