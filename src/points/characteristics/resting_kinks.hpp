// A kink that draws points in from both sides holds them, as that of an L1 penalty does: Filippov's
// solution. Steps would cross it back and forth for ever. So a coordinate that has reached such a
// kink is put on it, and has no velocity until the force on one side turns outward.
#pragma once

#include "points/characteristics/dynamics.hpp"

namespace mirrorflow {

/// Whether the confinement or the prescribed velocity has kinks, each of which lies at a value of
/// one coordinate.
bool has_kinks_across_axes(const Model& model);

/// Sets the velocity of each coordinate that rests on a kink to zero.
void hold_on_kinks(const Dynamics& dynamics, double time, PointSet& set);

/// Puts the coordinates that have reached a kink in the last step on it. True if it moved any of
/// this rank's, and then `to` must be evaluated again.
bool land_on_kinks(const Dynamics& dynamics, const PointSet& from, double step, double end,
                   PointSet& to);

}  // namespace mirrorflow
