#pragma once

#include <csignal>
#include <filesystem>
#include <optional>

#include "core/communicator.hpp"
#include "core/console.hpp"
#include "core/phases.hpp"
#include "output/output_folder.hpp"

namespace mirrorflow {

class SharedSetUp;

/// Tells long work when to save itself and stop.
struct StopRule {
  const volatile std::sig_atomic_t* signalled = nullptr;
  std::optional<double> max_wall_seconds{};
  Stopwatch watch{};

  // These are this rank's own view. The ranks must agree before they act on it.
  bool asked() const { return signalled != nullptr && *signalled != 0; }
  bool due() const { return asked() || (max_wall_seconds && watch.seconds() >= *max_wall_seconds); }
};

/// The circumstances in which a command runs.
struct Job {
  Communicator ranks;
  Console& console;
  std::filesystem::path output{};  ///< if empty, a run writes nothing
  Existing existing = Existing::refuse;
  StopRule stop{};
  SharedSetUp* shared = nullptr;  ///< what the members of a study share

  bool resumes() const {
    return existing == Existing::resume || existing == Existing::resume_member;
  }

  /// The same job in a folder within this one's, which the caller has claimed.
  Job member(const std::string& name, SharedSetUp* set_up = nullptr) const {
    return {ranks, console, output / name, Existing::resume_member, stop, set_up};
  }
};

}  // namespace mirrorflow
