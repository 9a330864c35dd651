// Where formulas of t jump or have a pulse, however short. No step of a method may pass over those.
#pragma once

#include <span>
#include <vector>

#include "formula/formula.hpp"

namespace mirrorflow {

struct Break {
  double time;
  bool jump = false;  ///< if so, `time` is the first with the new value
};

/// A time on the way from `from` to `to`, in either direction, before which no formula jumps, and
/// no part of one strays far beyond its values at the two ends. It is a jump, the top of a pulse,
/// a time within an oscillation, or else `to`.
Break next_break(std::span<const Formula> formulas, double from, double to);

// These two are for formulas that have not been retimed.

/// Whether samples this far apart follow the formulas: none jumps between these times, or strays
/// far from a straight line.
bool is_resolved(std::span<const Formula> formulas, double from, double to);

/// Increasing times from `from` to `to`, between which the formulas are straight or negligible.
std::vector<double> straight_pieces(std::span<const Formula> formulas, double from, double to);

}  // namespace mirrorflow
