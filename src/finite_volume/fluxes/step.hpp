#pragma once

namespace mirrorflow {

struct Step {
  double start = 0;
  double size = 0;
  double end = 0;  ///< exactly an output time, if it reaches one
  /// A very short step, across a jump of a formula in t, whose error is not judged.
  bool crosses_jump = false;
};

}  // namespace mirrorflow
