#pragma once

#include <functional>
#include <string>
#include <vector>

#include "input/case.hpp"
#include "method/job.hpp"
#include "output/history.hpp"

namespace mirrorflow {

class InputFiles;
class Observer;
class Refiner;
struct Solver;
struct Training;

/// Reads a case on every rank. If any cannot, all throw. A command that reads several cases keeps
/// their files, so that each is read once.
Case load_on_all(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                 const CustomParts& parts, const Communicator& ranks, Device device,
                 InputFiles* kept = nullptr);

struct RunHooks {
  Observer* observer = nullptr;
  /// Gets the final state, also if an earlier job had already finished the run.
  std::function<void(const Solver&)> at_end{};
  /// A member of a study prints its progress and warnings, but not its set-up.
  bool brief = false;
  /// Its warnings are kept, and not printed.
  bool silent_warnings = false;
  /// If the case is a level on the way from coarse to fine, this judges it.
  Refiner* refiner = nullptr;
  /// It stops once it proves too long to be solved without a folder.
  bool trial = false;
};

struct RunOutcome {
  bool finished = false;  ///< false if it stopped early, with a checkpoint
  Record last{};
  double solve_seconds = 0;
  Diagnostics diagnostics{};
  Columns errors{};         ///< those that it states at the end
  bool superseded = false;  ///< the refiner has chosen another level, and nothing else is set
};

/// Solves finer and finer levels until one meets the tolerance, and keeps that one in the folder. A
/// case that gives its size is solved again only for a better box, and a training once. This is the
/// whole of `run` and `train`, and solves each member of a study. All ranks call it.
RunOutcome run_case(const Case& problem, const Job& job, const RunHooks& hooks = {},
                    const Training* training = nullptr);

}  // namespace mirrorflow
