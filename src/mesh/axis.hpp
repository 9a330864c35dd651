#pragma once

#include <vector>

#include "model/resolution.hpp"

namespace mirrorflow {

/// The cell edges along one direction of the whole mesh, in the mesh's own coordinates.
class Axis {
 public:
  Axis(const MeshSettings& settings, int direction, bool periodic);

  int cells() const { return static_cast<int>(edges_.size()) - 1; }
  bool periodic() const { return periodic_; }
  double lower() const { return edges_.front(); }
  double upper() const { return edges_.back(); }

  /// Beyond the ends, edges stay at the wall, or go on into the next period.
  double edge(int vertex) const;
  double centre(int cell) const { return (edge(cell) + edge(cell + 1)) / 2; }

  /// The cell or vertex that a ghost stands for: the one at the wall, or its periodic image.
  int home_cell(int cell) const;
  int home_vertex(int vertex) const;

  int nearest_vertex(double x) const;

 private:
  std::vector<double> edges_;
  bool periodic_;
};

}  // namespace mirrorflow
