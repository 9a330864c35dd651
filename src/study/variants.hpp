#pragma once

#include <string>
#include <vector>

namespace mirrorflow {

/// The runs that options of the form --vary KEY=VALUE,VALUE,... ask for.
struct Variants {
  /// Takes every combination, the last key running fastest. Throws InputError.
  explicit Variants(const std::vector<std::string>& options);

  /// Whether a member's folder has a hash in its name, and so does not spell out its overrides.
  static bool is_abridged(const std::string& folder);

  struct Variant {
    std::vector<std::string> values;     ///< one for each key, as typed
    std::vector<std::string> overrides;  ///< each KEY=VALUE
    std::string label;
    std::string folder;  ///< a safe name, which depends on nothing but the overrides
  };

  std::vector<std::string> keys;
  std::vector<Variant> all;
};

}  // namespace mirrorflow
