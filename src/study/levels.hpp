// The cases of a convergence study's levels on the mesh, each finer than the last in space and in
// time.
#pragma once

#include <vector>

#include "input/case.hpp"

namespace mirrorflow {

/// With `cells` along the first side, in a study whose levels are `all`. The other sides keep their
/// proportion, and the bounds on the step shrink with the cells' width.
Case on_cells(Case problem, int cells, const std::vector<int>& all);

/// On the same mesh, with each step divided into that many.
Case with_substeps(Case problem, int substeps);

}  // namespace mirrorflow
