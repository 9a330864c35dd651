// The built-in units at one input and many parameters, on plain arrays.
#pragma once

#include <cstddef>

#include "core/point.hpp"

namespace mirrorflow {

enum class Activation { erf, tanh, sigmoid, softplus, relu, linear };

/// As in `Unit::evaluate_many`. Null `slopes` ask for the values alone.
struct UnitBatch {
  std::size_t n;
  const double* thetas;
  double* values;
  double* slopes;
};

/// f(θ·x).
void ridge_many(Activation f, const Point& x, const UnitBatch& batch);

/// θ₂ f(θ₁x).
void two_layer_many(Activation f, double x, const UnitBatch& batch);

/// exp(−‖x − θ‖² / (2 width²)).
void bump_many(double width, const Point& x, const UnitBatch& batch);

}  // namespace mirrorflow
