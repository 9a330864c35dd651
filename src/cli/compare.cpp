#include "study/compare.hpp"

#include "cli/training_options.hpp"
#include "core/limits.hpp"

namespace mirrorflow::cli {
namespace {

void describe(po::options_description_easy_init add) {
  add("widths", po::value<std::string>()->value_name("N,N,...")->default_value("100,400,1600"),
      "the numbers of units");
  add("seeds", po::value<std::string>()->value_name("N"), "ensembles at each width (default 8)");
  describe_training(add);
}

int execute(const Invocation& call) {
  Comparison comparison;
  comparison.widths = call.numbers("widths");
  comparison.seeds =
      whole_option(call, "seeds", 1, limits::compared_ensembles).value_or(comparison.seeds);
  comparison.training = read_training(call);
  const bool finished = compare(call.load(), comparison, call.job);
  call.job.console.line("results   " + call.job.output.string());
  return finished ? done : stopped;
}

}  // namespace

Command compare_command() {
  return {"compare", "CASE",   "Measure how fast finite ensembles approach the PDE",
          true,      describe, execute};
}

}  // namespace mirrorflow::cli
