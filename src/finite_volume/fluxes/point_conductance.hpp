#pragma once

#include "finite_volume/fluxes/conductance.hpp"
#include "mesh/geometry.hpp"

namespace mirrorflow {

// All ranks call these.

/// The point masses of the density 1 in θ, with their ghosts filled.
CellArray point_weights(const Mesh& mesh, const Geometry& geometry);

/// Links between the grid points, to fourth order. Each conductance is the harmonic mean, over its
/// link, of that direction's part of the diffusion tensor in the mesh's index.
Conductances point_conductances(const Mesh& mesh, const Geometry& geometry);

}  // namespace mirrorflow
