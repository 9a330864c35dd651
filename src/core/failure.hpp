#pragma once

#include "mirrorflow/error.hpp"

namespace mirrorflow {

/// A step failed, on all ranks together, so that they can still save the last good state.
class SolverFailure : public RunError {
 public:
  using RunError::RunError;
};

}  // namespace mirrorflow
