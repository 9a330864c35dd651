#include "input/identity.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "input/case_file.hpp"

namespace mirrorflow {
namespace {

Settings settings_that_are(OnResume kind, const Case& problem) {
  Settings settings = settings_of(problem);
  std::erase_if(settings,
                [&](const auto& entry) { return rule_for(entry.first).on_resume != kind; });
  return settings;
}

Message change_between(Settings earlier, const Settings& now, std::span<const CaseTable> tables) {
  for (const auto& entry : now) {
    const std::string_view implied = rule_for(entry.first, tables).implied;
    if (!implied.empty()) earlier.emplace(entry.first, implied);
  }
  const auto value = [](const Settings& settings, const std::string& key) {
    return settings.contains(key) ? settings.at(key) : "not set";
  };
  // Another type of a part brings other keys, so the type is the change to name.
  for (const bool types : {true, false}) {
    for (const Settings* settings : {&now, &std::as_const(earlier)}) {
      for (const auto& entry : *settings) {
        const std::string& key = entry.first;
        const std::string from = value(earlier, key);
        const std::string to = value(now, key);
        if (from == to || key.ends_with(".type") != types) continue;
        if (excerpt(from) == excerpt(to)) return {"`{}` has changed", key};
        return {"`{}` has changed from {} to {}", key, excerpt(from), excerpt(to)};
      }
    }
  }
  return {};
}

}  // namespace

Settings identity_of(const Case& problem) {
  Settings settings = settings_that_are(OnResume::fixed, problem);
  for (const auto& [key, hash] : problem.file_hashes) settings[key] = hash;
  return settings;
}

Settings stepping_of(const Case& problem) { return settings_that_are(OnResume::stepping, problem); }

std::string first_change(const Settings& earlier, const Settings& now,
                         std::span<const CaseTable> tables) {
  return change_between(earlier, now, tables).text();
}

void require_same(const Settings& earlier, const Settings& now, const std::string& where) {
  const Message change = change_between(earlier, now, case_tables());
  if (change.parts.empty()) return;
  throw Refusal(
      Code::other_case,
      "cannot resume in {}: {}.\nRestore it, or start afresh with `--overwrite` or another `-o`",
      cited(where), change);
}

void require_resumable(Settings stored, Settings now, const std::string& where, bool training) {
  // A training has no use for the order, whose default has changed since the first release.
  const auto may_change = [&](const auto& entry) {
    return rule_for(entry.first).on_resume != OnResume::fixed ||
           (training && entry.first == "scheme.order");
  };
  std::erase_if(stored, may_change);
  std::erase_if(now, may_change);
  require_same(stored, now, where);
}

}  // namespace mirrorflow
