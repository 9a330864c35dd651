#include "study/compare.hpp"

#include "cli/command.hpp"
#include "core/limits.hpp"

namespace mirrorflow::cli {
namespace {

void describe(po::options_description_easy_init add) {
  add("widths", takes("N,N,...")->default_value("100,400,1600"), "the numbers of units");
  add("seeds", takes("N"), "ensembles at each width (default 8)");
  describe_training(add);
}

bool execute(const Invocation& call) {
  Comparison comparison;
  comparison.widths = call.numbers("widths");
  comparison.seeds = call.whole("seeds", 1, limits::compared_ensembles).value_or(comparison.seeds);
  comparison.training = read_training(call);
  return compare(call.load(), comparison, call.job);
}

}  // namespace

Command compare_command() {
  return {"compare", "CASE",   "Measure how fast finite ensembles approach the PDE",
          true,      describe, execute};
}

}  // namespace mirrorflow::cli
