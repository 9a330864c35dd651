#pragma once

#include "core/codes.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {

/// A step failed, on all ranks together, so that they can still save the last good state.
class SolverFailure : public RunError {
 public:
  explicit SolverFailure(Diagnostic found) : RunError(found.message()), cause(std::move(found)) {}

  Diagnostic cause;
};

}  // namespace mirrorflow
