// Interval arithmetic (Moore, Kearfott and Cloud 2009), without directed rounding.
#pragma once

#include <vector>

#include "formula/graph.hpp"

namespace mirrorflow::formula {

/// Both ends are NaN if there is no value.
struct Range {
  double lower = 0;
  double upper = 0;
};

/// For each node up to `last`, a range that holds all its values while every coordinate lies in
/// `space` and t in `time`.
std::vector<Range> ranges_of(const Graph& graph, int last, Range space, Range time);

}  // namespace mirrorflow::formula
