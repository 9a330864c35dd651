// A checkpoint is one file: the masses as big-endian doubles, row by row over the whole mesh, then
// a description in JSON, then a last line with the description's length and hash.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/output_folder.hpp"
#include "upwind/solver.hpp"

namespace mirrorflow {

/// The newer one first.
inline const std::vector<std::string> checkpoint_names{"checkpoint.bin", "checkpoint.previous.bin"};

/// What the summary adds up over all the jobs of a run.
struct Tally {
  double solve_seconds = 0;
  long first_order_steps = 0;
  std::vector<std::pair<std::string, std::string>> warnings{};  ///< the kind and the text of each
};

struct Checkpoint {
  Settings identity;
  Settings stepping;
  StepperState clock;
  std::vector<double> frame_times;
  Tally tally;
  std::string checksum{};  ///< of the masses
};

// All ranks call each of these.

/// Writes in parallel, reads back, and only then puts the file in place, keeping the previous one.
void write_checkpoint(const Solver& solver, Checkpoint description, OutputFolder& folder);

/// Empty if the file is damaged. Throws InputError if a later version of the program wrote it.
std::optional<Checkpoint> read_description(const std::filesystem::path& path,
                                           const Communicator& ranks);

/// Empty if they are damaged.
std::optional<Plane> read_masses(const std::filesystem::path& path, const Checkpoint& description,
                                 const Mesh& mesh);

}  // namespace mirrorflow
