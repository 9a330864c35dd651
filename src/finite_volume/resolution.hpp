// How well the cells resolve the density and the mirror map.
#pragma once

#include <optional>

#include "mesh/geometry.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

/// Along each direction, a quarter of the L1 norm of the density's second difference. It is about
/// (h / 2σ)² for a Gaussian of deviation σ on cells of width h, and 1 for a spike in one cell. Of ρ
/// and π it takes the smoother, since the mirror map may make either singular. The masses' ghosts
/// must be filled. All ranks call it.
std::vector<double> roughness(const Mesh& mesh, const Geometry& geometry, const CellArray& masses);

/// A singularity of the mirror map at zero, in the coordinate that the mesh does not follow.
struct Cusp {
  /// The image of a width h there has a width of order h to this power: p − 1 on a primal mesh.
  double exponent = 1;
  /// The image of the cell there, over that of the mass's extent.
  double share = 0;
};

/// The worst of the directions', for mass with this mean and deviation in θ.
Cusp cusp_at_zero(const Chart& chart, const Point& mean, const Point& deviation);

/// Whether the mirror map or its inverse is singular at a zero that lies inside the box, or too
/// sharp there for the cells.
bool singular_at_zero(const Chart& chart);

}  // namespace mirrorflow
