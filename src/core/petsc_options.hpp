#pragma once

#include <map>
#include <string>
#include <vector>

namespace mirrorflow {

/// The options given to PETSc that nothing has asked for, which are likely misspelt.
std::vector<std::string> unused_petsc_options();

/// The others, with their values, be they from the command line, the environment or a file.
std::map<std::string, std::string> used_petsc_options();

/// Throws InputError for a word that is neither an option nor an option's value, which PETSc would
/// drop.
void check_petsc_words(const std::vector<std::string>& words);

}  // namespace mirrorflow
