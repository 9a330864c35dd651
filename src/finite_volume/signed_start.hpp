#pragma once

#include <optional>

#include "mesh/mesh.hpp"
#include "model/initial.hpp"

namespace mirrorflow {

/// Point masses that give a start narrower than a cell its moments up to the fifth. Some must be
/// negative, but noise soon fills them, whereas positive ones would leave an error of order 2 for
/// good. Empty unless the start is a point or a mixture of upright Gaussians, of which one is
/// narrow, well inside a mesh of boxes in θ. Every rank gives the same answer.
std::optional<CellArray> signed_start(const InitialDensity& initial, const Mesh& mesh);

}  // namespace mirrorflow
