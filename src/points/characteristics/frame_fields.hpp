// The fields of a frame that come from the flow and not from the density.
#pragma once

#include "points/characteristics/mesh_density.hpp"

namespace mirrorflow {

/// Each is empty unless the case wants it. Both are zero at a centre where they have no value.
struct FrameFields {
  std::vector<double> velocity;  ///< dθ/dt, with three components for each cell
  std::vector<double> first_variation;
};

/// At the cells' centres. All ranks call it, and get all the cells.
FrameFields frame_fields(const Dynamics& dynamics, const PointSets& sets, double time,
                         const MeshDensity& mesh);

}  // namespace mirrorflow
