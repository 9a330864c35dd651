// summary.json, which every command writes.
#pragma once

#include <optional>
#include <string_view>

#include "core/events.hpp"
#include "output/output_folder.hpp"

namespace mirrorflow {

/// The entries `diagnostics`, with the code and the fields of each, and `warnings`, with its words.
Json diagnostic_details(const Diagnostics& diagnostics);
/// The inverse. They keep their words.
Diagnostics diagnostics_in(const Json& details);

/// Writes the fields that all summaries share, and then the details. All ranks call it.
/// The status is "running", "finished", "stopped" or "failed".
void write_summary(OutputFolder& folder, std::string_view command, std::string_view status,
                   const Json& details);

/// Turns a summary that says "running" into one that says "failed", if the disk still allows it.
/// It neither communicates nor throws, since the failure may be this rank's alone.
void mark_failed(const OutputFolder& folder, const std::string& error, const Json& details);

/// An empty object if the text is no summary.
Json parse_summary(const std::string& text);

/// The folder's summary, if it has one that can be read. Throws InputError if the results are
/// another command's or have a later format. All ranks call it.
std::optional<Json> read_summary(const OutputFolder& folder, std::string_view command);

}  // namespace mirrorflow
