// A small cloud of particles that goes ahead of the solver, to see where the mass will go.
#pragma once

#include "input/case.hpp"

namespace mirrorflow {

struct Support {
  /// In the mesh's coordinates. Beyond each side lies about 1e-6 of the mass, at any time.
  Region region;
  /// The end time, unless the cloud was still spreading when its steps ran out.
  double time;
  /// An even sample of the mass in θ: at the start, after each quarter of the time, and at the
  /// last.
  std::vector<Points> samples;
};

/// How long the mass must be followed: to time.end, or if that is sooner for twice the time in
/// which the cloud meets a stopping rule.
double time_to_follow(const Case& problem);

/// The same case always gives the same answer. Throws InputError.
Support estimate_support(const Case& problem, double end);

}  // namespace mirrorflow
