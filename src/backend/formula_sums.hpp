// Sums over points and rows of data for units that are given by formulas.
#pragma once

#include "backend/backend.hpp"

namespace mirrorflow {

/// Each output of the unit is a `FormulaUnit`. `careful` serves the same unit, and takes over
/// wherever a sum is not finite, since it can mend an overflow or a removable singularity.
std::unique_ptr<Backend> formula_sums(const Unit& unit, std::unique_ptr<Backend> careful);

}  // namespace mirrorflow
