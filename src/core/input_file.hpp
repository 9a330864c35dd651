// Opening the files that the user names. `kind` is what to call one in a message: "case file".
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "core/message.hpp"

namespace mirrorflow {

/// Throws InputError if the file cannot be read, or is larger than `most_bytes`.
std::ifstream open_input(const std::filesystem::path& path, std::string_view kind,
                         std::size_t most_bytes);

/// The whole content, likewise. It may come from a pipe.
std::string read_input(const std::filesystem::path& path, std::string_view kind,
                       std::size_t most_bytes);

/// Whether a path is in the folder or below it, once links among their folders are followed.
bool lies_within(const std::filesystem::path& path, const std::filesystem::path& folder);

/// Throws InputError if `bytes` is over the limit.
void check_size(const Message& name, std::string_view kind, std::size_t bytes,
                std::size_t most_bytes);

/// Throws InputError if `content` has a zero byte, as UTF-16 and binary files do.
void check_is_text(const Message& name, std::string_view content);

}  // namespace mirrorflow
