#include "input/identity.hpp"

#include <utility>

#include "core/failure.hpp"
#include "core/text.hpp"
#include "input/case_file.hpp"
#include "input/keys.hpp"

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

Diagnostic::Fields first_change(Settings earlier, const Settings& now) {
  for (const auto& entry : now) {
    const std::string_view implied = rule_for(entry.first).implied;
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
        return {{"key", key},
                {"from", excerpt(from)},
                {"to", excerpt(to)},
                {"shown", excerpt(from) != excerpt(to)}};
      }
    }
  }
  return {};
}

void require_same(const Settings& earlier, const Settings& now, const std::string& where) {
  Diagnostic::Fields change = first_change(earlier, now);
  if (change.empty()) return;
  change["file"] = where;
  throw Refusal({Code::other_case, change});
}

void require_resumable(Settings stored, Settings now, const std::string& where, bool training) {
  // A training has no use for the order.
  const auto may_change = [&](const auto& entry) {
    return rule_for(entry.first).on_resume != OnResume::fixed ||
           (training && entry.first == "scheme.order");
  };
  std::erase_if(stored, may_change);
  std::erase_if(now, may_change);
  require_same(stored, now, where);
}

}  // namespace mirrorflow
