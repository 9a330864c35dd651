#pragma once

#include <functional>
#include <vector>

#include "finite_volume/velocity/nodes.hpp"

namespace mirrorflow {

/// Some functions at points in mesh coordinates, one function after the other, each divided by the
/// scale on which its error counts.
using ScaledFunctions = std::function<std::vector<double>(const Points&)>;

struct MeasuredBreaks {
  Breaks breaks;
  double error = 0;  ///< the largest that was seen on the chosen pieces
  int nodes = nodes_per_piece;
};

/// Cuts direction d into pieces that are as long as the tolerance allows, by measuring the error
/// on lines across the box. It works outward from the vertex nearest zero, where mirror maps have
/// their kinks, and where no polynomial will do it leaves exact pieces.
MeasuredBreaks choose_breaks(const Chart& chart, int d, const ScaledFunctions& functions,
                             double tolerance);

/// A piece with a few nodes on each side of zero, if there the functions are polynomials of a low
/// degree along direction d. Otherwise the breaks are empty.
MeasuredBreaks polynomial_breaks(const Chart& chart, int d, const ScaledFunctions& functions);

}  // namespace mirrorflow
