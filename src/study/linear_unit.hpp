// If σ = g(x)·θ, the velocity v = −E[∂ℓ(y, g·Eθ) g] is the same everywhere, so π moves rigidly.
#pragma once

#include "core/communicator.hpp"
#include "input/case.hpp"

namespace mirrorflow {

bool has_linear_unit(const Case& problem);

struct Translation {
  Point shift{};  ///< in ω
  double risk = 0;
};

/// At the end time, from the shift's ordinary differential equation. All ranks call it.
Translation linear_unit_translation(const Case& problem, const Communicator& ranks);

}  // namespace mirrorflow
