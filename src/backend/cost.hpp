// Work is counted and never timed, so that a run makes the same choices on any machine.
#pragma once

namespace mirrorflow {

class Formula;

/// What a sum over points and rows takes, in nanoseconds of a nominal core.
struct Cost {
  double a_point = 0;
  double a_row = 0;
  double a_term = 0;  ///< which is one point with one row
  double curved = 1;  ///< the factor by which the curvature makes the points and the terms dearer

  double seconds(double rows, double points, bool with_curvature) const {
    return 1e-9 *
           (rows * a_row + points * (a_point + rows * a_term) * (with_curvature ? curved : 1));
  }
};

/// Of a formula's value at one of many points, with or without `vectorised` functions.
double nanoseconds_of(const Formula& formula, bool vectorised = false);

}  // namespace mirrorflow
