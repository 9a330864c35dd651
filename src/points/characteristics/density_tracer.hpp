#pragma once

#include <optional>
#include <vector>

#include "points/characteristics/dynamics.hpp"

namespace mirrorflow {

/// The density at any θ at the end of a path, by following that θ's characteristic back to the
/// start. It keeps copies of all that it needs.
class DensityTracer {
 public:
  DensityTracer(const Dynamics& forward, const Sampler& start, PredictionHistory path);

  /// ρ at this rank's points. Empty, on all the given ranks, if some point cannot be traced in a
  /// few dozen steps. All of those ranks call it.
  std::optional<std::vector<double>> operator()(const Points& thetas,
                                                const Communicator& ranks) const;

 private:
  std::optional<PointSet> trace_back(Points thetas, const Communicator& ranks) const;

  Case problem_;
  PointResolution resolution_;  // of the run
  double tolerance_;
  double log_total_;  // of the start before it is normalised
  PredictionHistory path_;
};

}  // namespace mirrorflow
