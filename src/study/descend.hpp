#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "method/job.hpp"

namespace mirrorflow {

/// The whole of `mirrorflow descend`. All ranks call it, and the root does the work.
void descend(const std::filesystem::path& file, const std::vector<std::string>& overrides,
             const Job& job);

}  // namespace mirrorflow
