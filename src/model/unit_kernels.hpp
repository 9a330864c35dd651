// The built-in units at one input and many parameters, on plain arrays.
#pragma once

#include <cstddef>

#include "model/units.hpp"

namespace mirrorflow {

/// As in `Unit::evaluate_many`. Null `slopes` ask for the values alone.
struct UnitBatch {
  std::size_t n;
  const double* thetas;
  double* values;
  double* slopes;
  std::size_t output = 0;
};

void evaluate_units(const UnitForm& form, const double* x, const UnitBatch& batch);

}  // namespace mirrorflow
