#include "input/identity.hpp"

#include <fmt/core.h>

#include <utility>

#include "core/text.hpp"
#include "input/case_file.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {
namespace {

Settings settings_that_are(OnResume kind, const Case& problem) {
  Settings settings = settings_of(problem);
  std::erase_if(settings,
                [&](const auto& entry) { return rule_for(entry.first).on_resume != kind; });
  return settings;
}

}  // namespace

Settings identity_of(const Case& problem) {
  Settings settings = settings_that_are(OnResume::fixed, problem);
  for (const auto& [key, hash] : problem.file_hashes) settings[key] = hash;
  return settings;
}

Settings stepping_of(const Case& problem) { return settings_that_are(OnResume::stepping, problem); }

std::string first_change(Settings earlier, const Settings& now, std::span<const KeyRule> rules) {
  for (const auto& entry : now) {
    const std::string_view implied = rule_for(entry.first, rules).implied;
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
        if (excerpt(from) == excerpt(to)) return key + " has changed";
        return fmt::format("{} has changed from {} to {}", key, excerpt(from), excerpt(to));
      }
    }
  }
  return {};
}

void require_same(const Settings& earlier, const Settings& now, const std::string& where) {
  const std::string change = first_change(earlier, now);
  if (change.empty()) return;
  throw InputError(fmt::format(
      "cannot resume in {}: {}. Restore it, or start afresh with --overwrite or another -o", where,
      change));
}

}  // namespace mirrorflow
