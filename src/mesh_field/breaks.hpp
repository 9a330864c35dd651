#pragma once

#include <functional>
#include <vector>

#include "mesh_field/nodes.hpp"

namespace mirrorflow {

/// Some functions at points in mesh coordinates, one function after the other, each divided by the
/// scale on which its error counts.
using ScaledFunctions = std::function<std::vector<double>(const Points&)>;

struct MeasuredBreaks {
  Breaks breaks;
  double error = 0;  ///< the largest that was seen on the chosen pieces
};

/// Cuts direction d into pieces that are as long as the tolerance allows, by measuring the error
/// on lines across the box. It works outward from the vertex nearest zero, where mirror maps have
/// their kinks, and where no polynomial will do it leaves exact pieces.
MeasuredBreaks choose_breaks(const Chart& chart, int d, const ScaledFunctions& functions,
                             double tolerance);

}  // namespace mirrorflow
