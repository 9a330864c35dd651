#pragma once

#include <string>
#include <vector>

namespace mirrorflow {

/// The options given to PETSc that nothing has asked for, which are likely misspelt.
std::vector<std::string> unused_petsc_options();

}  // namespace mirrorflow
