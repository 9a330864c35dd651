// A checkpoint is one file: the state's numbers as big-endian doubles, then a description in JSON,
// then a last line with the description's length and hash. All ranks call each function.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "output/output_folder.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

/// The newer one first.
inline const std::vector<std::string> checkpoint_names{"checkpoint.bin", "checkpoint.previous.bin"};

/// Starts a file with the ranks' numbers, one rank after the other. Several ranks read them back to
/// be sure. `append_description` must follow. It takes no locks, which cluster file systems often
/// lack.
void write_numbers(const std::filesystem::path& path, std::span<const double> mine,
                   const Communicator& ranks);

/// The inverse, for any division among the ranks. False if the file is too short.
bool read_numbers(const std::filesystem::path& path, std::span<double> mine,
                  const Communicator& ranks);

/// Ends a file of numbers with its description. One rank calls it.
void append_description(const std::filesystem::path& path, Json description);

/// `save` writes the numbers to the file that it is given, and returns the description. Only once
/// that file is whole is it put in place, keeping the previous one.
void write_checkpoint(OutputFolder& folder,
                      const std::function<Json(const std::filesystem::path&)>& save);

/// Empty if the file is damaged. Throws InputError if a later version of the program wrote it.
std::optional<Json> read_description(const std::filesystem::path& path, const Communicator& ranks);

}  // namespace mirrorflow
