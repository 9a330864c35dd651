#pragma once

#include "input/case.hpp"

namespace mirrorflow {

/// For time.method = "steady": widens the region, which is in the mesh's coordinates, over the
/// wells that hold the Gibbs state. The flow from the start need not come near them.
Region with_deepest_wells(const Case& problem, Region region);

}  // namespace mirrorflow
