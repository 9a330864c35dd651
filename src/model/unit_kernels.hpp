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
  /// For a ridge with one output: `slopes` has only two axes, the factor of x in the slope along
  /// the weights, and then the slope along the amplitude.
  bool factored = false;
};

void evaluate_units(const UnitForm& form, const double* x, const UnitBatch& batch);

}  // namespace mirrorflow
