#pragma once

#include "output/state.hpp"

namespace mirrorflow {

struct PointMasses {
  Points thetas;
  std::vector<double> masses;
};

/// This rank's points, or the centres of its share of the cells.
PointMasses point_masses(const Case& problem, State state, const Communicator& ranks);

}  // namespace mirrorflow
