#pragma once

#include "core/passes.hpp"
#include "formula/program.hpp"

namespace mirrorflow::passes {

/// Runs a program at one point. `values` has an axis for each place, and the first so many begin
/// with the `constants`. A variable's step has its index as its operand.
MIRRORFLOW_POINTWISE void run_steps(At at, const formula::Step* steps, std::size_t count,
                                    const double* constants, std::size_t places,
                                    const double* points, double* values) {
  const auto value = [&](std::size_t place) -> double& { return values[place * at.stride + at.k]; };
  for (std::size_t place = 0; place < places; ++place) value(place) = constants[place];
  for (const formula::Step* step = steps; step < steps + count; ++step) {
    value(step->result) =
        step->op == formula::Op::variable
            ? points[step->a * at.stride + at.k]
            : formula::apply(step->op, value(step->a), value(step->b), value(step->c));
  }
}

}  // namespace mirrorflow::passes
