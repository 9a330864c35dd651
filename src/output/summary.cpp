#include "output/summary.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "core/petsc_options.hpp"
#include "input/migration.hpp"
#include "output/checkpoint.hpp"

namespace mirrorflow {
namespace {

constexpr int format = 1;

std::string text_of(const Json& summary) {
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// The command whose results a folder holds, told by a file that only it claims. Empty if none has.
std::string command_by_files(const OutputFolder& folder, std::string_view wanted) {
  const std::vector<std::string> names = folder.claimed();
  for (const auto& [file, command] : {std::pair{"convergence.csv", "converge"},
                                      {"sweep.csv", "sweep"},
                                      {"comparison.csv", "compare"},
                                      {"descent.csv", "descend"},
                                      {"errors.csv", "run"},
                                      {"density.pvd", "run"}}) {
    if (std::ranges::find(names, file) != names.end()) return command;
  }
  if (std::ranges::find(names, "history.csv") == names.end()) return {};
  // A training and a run that writes little have the same files, and their checkpoints differ.
  const std::filesystem::path checkpoint = folder.path() / checkpoint_names[0];
  const std::optional<Json> description =
      folder.has(checkpoint_names[0]) ? read_description(checkpoint, folder.ranks()) : std::nullopt;
  if (description) return description->contains("row_number") ? "train" : "run";
  return wanted == "train" ? "train" : "run";
}

}  // namespace

Json diagnostic_details(const Diagnostics& diagnostics) {
  Json details{{"warnings", Json::array()}, {"diagnostics", Json::array()}};
  for (const Diagnostic& each : diagnostics) {
    if (!each.is_note()) details["warnings"].push_back(each.message());
    details["diagnostics"].push_back(json_of(each));
  }
  return details;
}

Diagnostics diagnostics_in(const Json& details) {
  Diagnostics diagnostics;
  for (const Json& stored : details.at("diagnostics"))
    diagnostics.push_back(diagnostic_from(stored));
  return diagnostics;
}

void write_summary(OutputFolder& folder, std::string_view command, std::string_view status,
                   const Json& details) {
  Json summary{{"format", format},
               {"version", MIRRORFLOW_VERSION},
               {"command", command},
               {"status", status},
               {"ranks", folder.ranks().size()}};
  summary.update(diagnostic_details({}));
  summary.update(details);
  summary["petsc_options"] = used_petsc_options();
  folder.write(summary_name, text_of(summary));
}

void mark_failed(const OutputFolder& folder, const std::string& error, const Json& details) {
  if (!folder.ranks().is_root()) return;
  const std::filesystem::path path = folder.path() / summary_name;
  try {
    Json summary = Json::parse(stored_text(path));
    if (summary.at("status") != "running") return;
    summary.update(details);
    summary["status"] = "failed";
    summary["error"] = error;
    write_atomically(path, text_of(summary));
  } catch (const std::exception&) {
    return;  // the first failure is the one to report
  }
}

Json parse_summary(const std::string& text) {
  Json summary = Json::parse(text, nullptr, false);
  if (!summary.is_object()) return Json::object();
  migrate_summary(summary);
  return summary;
}

std::optional<Json> read_summary(const OutputFolder& folder, std::string_view command) {
  Json summary = parse_summary(folder.read(summary_name));
  const bool readable = summary.contains("command") && summary["command"].is_string();
  if (readable && summary.value("format", 0) > format) {
    throw Refusal(Code::later_format,
                  "{} was written by a later version of mirrorflow:\nupgrade this one",
                  cited(folder.path()));
  }
  const std::string other =
      readable ? summary.value("command", "") : command_by_files(folder, command);
  if (!other.empty() && other != command) {
    throw Refusal(Code::other_case,
                  "cannot resume in {}: it holds the results of `{}`, not of `{}`",
                  cited(folder.path()), other, command);
  }
  if (!readable) return std::nullopt;
  return summary;
}

}  // namespace mirrorflow
