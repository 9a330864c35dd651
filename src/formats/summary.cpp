#include "formats/summary.hpp"

#include <fmt/core.h>

#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

constexpr int format = 1;

std::string text_of(const Json& summary) {
  return summary.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

void write_summary(OutputFolder& folder, std::string_view command, std::string_view status,
                   const Json& details) {
  Json summary{{"format", format},
               {"version", MIRRORFLOW_VERSION},
               {"command", command},
               {"status", status},
               {"ranks", folder.ranks().size()}};
  summary.update(details);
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

std::optional<Json> read_summary(const OutputFolder& folder, std::string_view command) {
  Json summary = Json::parse(folder.read(summary_name), nullptr, false);
  if (!summary.is_object()) return std::nullopt;
  if (summary.value("format", 0) > format) {
    throw InputError(folder.path().string() +
                     " was written by a later version of mirrorflow: upgrade this one");
  }
  if (const std::string other = summary.value("command", ""); other != command) {
    throw InputError(fmt::format("cannot resume in {}: it holds the results of `{}`, not of `{}`",
                                 folder.path().string(), other, command));
  }
  return summary;
}

}  // namespace mirrorflow
