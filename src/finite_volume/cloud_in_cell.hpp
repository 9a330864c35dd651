// Shares weighted points among the nearest centres (Hockney and Eastwood 1988, section 5.3).
// That keeps the mass and the mean wherever they lie. It also widens them, so the points are first
// drawn toward their mean until the variance is right, as far as that can go.
#pragma once

#include "mesh/mesh.hpp"

namespace mirrorflow {

struct WeightedPoints {
  Points thetas;
  std::vector<double> weights;
};

/// Whether θ is in the mesh's box, or has an image there along the periodic axes.
bool lies_on(const Chart& chart, const Point& theta);

/// Adds them to this rank's masses.
void deposit(const WeightedPoints& points, const Mesh& mesh, CellArray& masses);

}  // namespace mirrorflow
