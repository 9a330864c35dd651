#pragma once

#include "mesh/mesh.hpp"
#include "model/stored_start.hpp"

namespace mirrorflow {

/// The masses that a `StoredDensity`, wrapped or not, puts in this rank's cells. They are exact
/// where the lines of the two meshes run alike, and so on the same mesh they are the stored ones.
/// It does not communicate.
CellArray remapped(const InitialDensity& start, const Mesh& mesh);

}  // namespace mirrorflow
