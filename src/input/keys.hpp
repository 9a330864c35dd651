// Every key of a case file: what it means, and how it bears on a stored run.
#pragma once

#include <string_view>
#include <vector>
#include "core/text.hpp"

namespace mirrorflow {

enum class OnResume {
  fixed,     ///< another value makes it another case
  stepping,  ///< it sets the step's size, and may change to get past a failure
  free,
};

struct CaseKey {
  static constexpr std::string_view required = "required";

  std::string_view name;  ///< with its table, as in "time.end"
  std::string_view type;
  /// The default as TOML, or `required`. It is empty if the meaning says what happens without it.
  std::string_view fallback;
  std::string_view meaning;
  OnResume on_resume = OnResume::fixed;
  /// As TOML, the value that it has in effect in a resolved case that lacks it.
  std::string_view implied{};
};

struct CaseTable {
  std::string_view name;  ///< empty for the keys above all tables
  std::string_view about;
  std::vector<CaseKey> keys;
};

/// In the order in which the manual and `mirrorflow list` show them.
const std::vector<CaseTable>& case_tables();

/// A key that is not among them is fixed.
CaseKey rule_for(std::string_view key);

/// Those of one table, without its name.
Names keys_of(std::string_view table);

}  // namespace mirrorflow
