#include <cstdio>

#include "cli/command.hpp"
#include "model/catalogue.hpp"

namespace mirrorflow::cli {
namespace {

int execute(const Invocation& call) {
  if (call.job.ranks.is_root()) std::fputs(catalogue_listing().c_str(), stdout);
  return done;
}

}  // namespace

Command list_command() {
  return {"list",
          nullptr,
          "Show every potential, unit and loss, with its formula and keys",
          false,
          [](po::options_description_easy_init) {},
          execute,
          /*writes_results=*/false};
}

}  // namespace mirrorflow::cli
