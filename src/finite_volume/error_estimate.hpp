// The errors of a finished run on the mesh. docs/method.md has the method, and
// docs/performance.md its calibration.
#pragma once

#include <functional>
#include <optional>

#include "method/error_bounds.hpp"
#include "method/warnings.hpp"

namespace mirrorflow {

class Upwind;

/// The errors at the end that no finer mesh or step would lessen, for each of the
/// `bounded_columns`.
struct SystematicErrors {
  Columns box;         ///< from the mass that it cuts off the start, or that its walls hold back
  Columns velocity;    ///< from the quadrature, the modes, the nodes, and rounding
  Columns quadrature;  ///< the first of those parts alone
};

// All ranks call these.

SystematicErrors systematic_errors(Upwind& solver);

/// The order that the error of a column may be assumed to have at best.
double highest_order(const Upwind& solver, const Quantity& quantity);

/// Compares the run with two on coarser meshes, and with a finer one if that costs little.
/// Empty if `stop` ended that.
std::optional<ErrorBounds> estimate_mesh_errors(Upwind& solver, Warnings& warnings,
                                                const std::function<bool()>& stop);

}  // namespace mirrorflow
