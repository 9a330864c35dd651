#pragma once

#include <array>
#include <deque>
#include <vector>

#include "finite_volume/velocity/mesh_field.hpp"

namespace mirrorflow {

/// The velocity's mean over the coming step, from the polynomial through its latest values, as in
/// Adams's methods. With it a step of order 2 needs one pass over the mesh and one update of the
/// field.
class Forecast {
 public:
  explicit Forecast(MeshField& field);

  /// The field must be up to date for the first of the snapshots, which are an earlier run's.
  void restart(const std::vector<Snapshot>& snapshots);
  /// Adds the field's present velocity to the past, at the end of a step.
  void remember();
  /// The latest first.
  std::vector<Snapshot> snapshots() const;

  void predict(double step);
  /// Once the field is at the step's end: the prediction's largest error on this rank, and the
  /// velocity's largest change.
  std::array<double, 2> miss() const;
  /// Given the largest of those over the ranks. If the prediction was poor, this replaces it and
  /// returns true, and the step must be taken again.
  bool correct(const std::array<double, 2>& miss);

  const std::vector<double>& node_velocities() const { return mean_; }
  /// With one more vertex on each side.
  TileVelocity velocity(const Block& tile);

 private:
  struct Known {
    Snapshot snapshot;
    std::vector<double> velocities;
  };

  std::vector<double> mean(bool with_end) const;
  void use(std::vector<double> velocities);

  MeshField& field_;

  std::deque<Known> past_;  // the latest first
  double step_ = 0;
  std::vector<double> mean_;
  VelocityInterpolator interpolator_;
};

}  // namespace mirrorflow
