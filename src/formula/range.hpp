// Interval arithmetic (Moore, Kearfott and Cloud 2009), without directed rounding.
#pragma once

#include <span>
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

/// That of one node, at t = 0, while each coordinate lies in its own range.
Range range_over(const Graph& graph, int node, std::span<const Range> box);

}  // namespace mirrorflow::formula
