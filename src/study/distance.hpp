// How far apart two densities are, also on different meshes of one box.
#pragma once

#include "mesh/mesh.hpp"

namespace mirrorflow {

/// Of the density per unit volume of the mesh's own coordinates. L1 is the same in all coordinates.
struct Norms {
  double l1 = 0;
  double l2 = 0;
  double linf = 0;
};

/// All ranks call it.
Norms distance(const Mesh& mesh, const CellArray& masses, const CellArray& others);

/// The fine masses in the coarse mesh's cells, with the same total. A fine cell that a coarse edge
/// cuts is divided by a quintic through the cumulative mass. All ranks call it.
CellArray restricted(const Mesh& fine, const CellArray& masses, const Mesh& coarse);

}  // namespace mirrorflow
