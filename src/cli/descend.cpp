#include "study/descend.hpp"

#include "cli/command.hpp"

namespace mirrorflow::cli {
namespace {

bool execute(const Invocation& call) {
  descend(call.file, call.overrides, call.job);
  return true;
}

}  // namespace

Command descend_command() {
  return {"descend",
          "PROBLEM",
          "Minimise |Ax - b|_1 over the simplex, by subgradient and by mirror descent",
          false,
          [](po::options_description_easy_init) {},
          execute};
}

}  // namespace mirrorflow::cli
