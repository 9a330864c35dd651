#include "study/sweep.hpp"

#include "cli/command.hpp"

namespace mirrorflow::cli {
namespace {

using Words = std::vector<std::string>;

void describe(po::options_description_easy_init add) {
  add("vary", po::value<Words>()->value_name("KEY=V,V,...")->required(),
      "a key and its values; if repeated, every combination is run");
}

int execute(const Invocation& call) {
  const bool finished = sweep([&](const Words& overrides) { return call.load(overrides); },
                              Variants(call.options["vary"].as<Words>()), call.job);
  call.job.console.line("results   " + call.job.output.string());
  return finished ? done : stopped;
}

}  // namespace

Command sweep_command() {
  return {"sweep", "CASE",   "Solve one case for each of several values of a key",
          true,    describe, execute};
}

}  // namespace mirrorflow::cli
