#include "cli/command.hpp"
#include "run/methods.hpp"
#include "run/run_case.hpp"

namespace mirrorflow::cli {

void describe_run(po::options_description_easy_init add) {
  add("dry-run", "check the case, print the decomposition and the memory, and write nothing");
  add("ranks", takes("N"), "with --dry-run: plan for N ranks");
}

bool execute_run(const Invocation& call, const Training* training) {
  const bool planned = call.has("ranks");
  if (call.has("dry-run")) {
    dry_run(call.load(), call.job, planned ? call.numbers("ranks").at(0) : call.job.ranks.size(),
            training);
    return true;
  }
  if (planned)
    throw Refusal(Code::option_conflict,
                  "`--ranks` goes with `--dry-run`.\nTo run on N ranks, start with mpirun -n N");
  return run_case(call.load(), call.job, {}, training).finished;
}

Command run_command() {
  return {"run", "CASE",       "Solve a case to a tolerance, and state the errors",
          true,  describe_run, [](const Invocation& call) { return execute_run(call, nullptr); }};
}

}  // namespace mirrorflow::cli
