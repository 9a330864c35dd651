#pragma once

#include <memory>
#include <vector>

#include "model/outer_potential.hpp"
#include "points/characteristics/brownian_path.hpp"
#include "points/characteristics/point_noise.hpp"
#include "points/characteristics/time_step.hpp"

namespace mirrorflow {

/// A step of the mirror Langevin dynamics, by Strang's splitting of the drift and the noise. It has
/// weak order 2 if the potential's `PointNoise` has.
class LangevinStep {
 public:
  /// Keeps a reference to the dynamics.
  explicit LangevinStep(Dynamics& dynamics);

  /// As `TimeStep::take`, with the noise of that piece. The error goes as the square of the step.
  Attempt take(const PointSets& from, double time, double end, const TimePiece& piece,
               double tolerance, PointSets& to);

 private:
  struct Part : PotentialPart {
    std::unique_ptr<PointNoise> noise;
    int further_normal;  // its place among a point's normals
    bool bounded;
  };

  // These two have each part in its own coordinates. They return the set's own arrays if all of
  // those are ω, and otherwise `room`.
  const Points& places_of(const PointSet& set, Points& room) const;
  const Points& drift_of(const PointSet& set, double time, double step, Points& room) const;
  /// Adds the noise alone over that piece, which lasts from `time` to `end`.
  void diffuse(Points& places, int index, const PointSet& set, const TimePiece& piece, double time,
               double end);
  /// Sets `to` to `from` + `step` · `drift`, but within the domain, where `inside` lies.
  void move(const Points& from, double step, const Points& drift, const Points& inside,
            Points& to) const;
  /// Takes the places from the set's ω.
  void evaluate(double time, int index, PointSet& set);

  Dynamics& dynamics_;
  std::vector<Part> parts_;
  bool any_in_theta_ = false;
  bool any_bounded_ = false;
  std::vector<BrownianPath> paths_;  // of each set
  Points noisy_;
};

}  // namespace mirrorflow
