#pragma once

#include <functional>
#include <string>
#include <vector>

#include "case/case.hpp"
#include "mirrorflow/run.hpp"
#include "run/box.hpp"
#include "run/job.hpp"

namespace mirrorflow {

class Solver;

/// Reads a case on every rank. If any cannot, all throw.
Case load_on_all(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                 const CustomParts& parts, const Communicator& ranks);

struct RunHooks {
  std::function<void(const Record&)> watch{};
  /// Gets the final state, also if an earlier job had already finished the run.
  std::function<void(Solver&)> at_end{};
  /// A member of a study prints its progress and warnings, but not its set-up.
  bool brief = false;
};

struct RunOutcome : RunResult {
  double solve_seconds = 0;
};

/// The whole of `mirrorflow run`. All ranks call it.
RunOutcome run_case(Case problem, const Job& job, const RunHooks& hooks = {});

/// Validates the case, and prints how it would be shared among that many ranks.
void dry_run(Case problem, const Job& job, int ranks);

}  // namespace mirrorflow
