// What earlier releases stored, brought up to date as it is loaded.
#pragma once

#include <filesystem>

#include "core/events.hpp"

namespace mirrorflow {

/// Each leaves today's as it is.
void migrate_summary(Json& summary);
/// Of a checkpoint or a state.
void migrate_description(Json& description);

/// Where a file that a case names is by now.
std::filesystem::path migrated_path(const std::filesystem::path& named,
                                    const std::filesystem::path& case_file);

/// Whether the names in a CSV file's header only stand for an array's columns, which had none.
bool has_placeholder_names(const std::filesystem::path& file, const std::string& first_name);

}  // namespace mirrorflow
