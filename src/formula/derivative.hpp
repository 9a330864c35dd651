#pragma once

#include "formula/graph.hpp"

namespace mirrorflow::formula {

/// Adds the derivative of a node in a variable or the time, which is given by its node too. A jump
/// has the slope zero. At a kink it is the mean of the two sides, or that of the branch of a ?:.
int derivative(Graph& graph, int of, int in);

}  // namespace mirrorflow::formula
