#include "core/petsc_options.hpp"

#include "core/failure.hpp"
#include "core/petsc.hpp"
#include "core/text.hpp"

namespace mirrorflow {
namespace {

bool is_option(const std::string& word) {
  PetscBool valid = PETSC_FALSE;
  check(PetscOptionsValidKey(word.c_str(), &valid));
  return valid == PETSC_TRUE;
}

}  // namespace

std::vector<std::string> unused_petsc_options() {
  PetscInt count = 0;
  char** names = nullptr;
  char** values = nullptr;
  check(PetscOptionsLeftGet(nullptr, &count, &names, &values));
  std::vector<std::string> unused(names, names + count);
  check(PetscOptionsLeftRestore(nullptr, &count, &names, &values));
  return unused;
}

std::map<std::string, std::string> used_petsc_options() {
  char* all = nullptr;
  check(PetscOptionsGetAll(nullptr, &all));
  const std::vector<std::string> words = split(all, ' ');
  check(PetscFree(all));
  std::map<std::string, std::string> options;
  std::string* value = nullptr;
  for (const std::string& word : words) {
    if (is_option(word)) {
      value = &options[word.substr(1)];
    } else if (value != nullptr && !word.empty()) {
      *value += (value->empty() ? "" : " ") + word;
    }
  }
  for (const std::string& name : unused_petsc_options()) options.erase(name);
  options.erase("no_signal_handler");  // the program's own
  return options;
}

void check_petsc_words(const std::vector<std::string>& words) {
  for (std::size_t k = 0; k < words.size(); ++k) {
    if (is_option(words[k]) || (k > 0 && is_option(words[k - 1]))) continue;
    throw Refusal(Code::bad_usage,
                  "\"{}\" after -- is neither a PETSc option nor the value of one. Options start "
                  "with a hyphen, as in -- -ksp_type cg",
                  excerpt(words[k]));
  }
}

}  // namespace mirrorflow
