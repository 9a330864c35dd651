// How each key of a case bears on a stored run.
#pragma once

#include <span>
#include <string_view>

namespace mirrorflow {

enum class OnResume {
  fixed,     ///< another value makes it another case
  stepping,  ///< it sets the step's size, and may change to get past a failure
  free,
};

struct KeyRule {
  std::string_view key;  ///< or a whole table, as in "output."
  OnResume on_resume = OnResume::fixed;
  /// As TOML, the value with which a case behaves as it did before the key existed. A stored run
  /// that lacks the key is taken to have this value. Every new key with a default needs one.
  std::string_view implied{};
};

/// A key that is not among them is fixed, and is as old as format 1.
std::span<const KeyRule> key_rules();

KeyRule rule_for(std::string_view key, std::span<const KeyRule> rules = key_rules());

}  // namespace mirrorflow
