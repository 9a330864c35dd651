#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace mirrorflow {

/// The runs that options of the form --vary KEY=VALUE,VALUE,... ask for.
struct Variants {
  /// Takes every combination, the last key running fastest. If `chained`, each run follows the one
  /// before along that key, whose values may then repeat. Throws InputError.
  explicit Variants(const std::vector<std::string>& options, bool chained = false);

  /// Whether a member's folder has a hash in its name, and so does not spell out its overrides.
  static bool is_abridged(const std::string& folder);

  /// The options of `train` that may be varied as the case's keys are.
  static inline const Names training_keys{"width",     "seed",     "step",  "batch",
                                          "optimizer", "momentum", "decay", "damping"};
  using TrainingOptions = std::map<std::string, std::string>;

  struct Variant {
    /// One for each key, as typed. The limit, `width = inf`, has none for a training's other
    /// options.
    std::vector<std::string> values;
    std::vector<std::string> overrides;  ///< each KEY=VALUE
    std::string label;
    /// A safe name, which depends on nothing but the overrides and how often they came before.
    std::string folder;
    std::optional<std::string> follows{};  ///< the folder of the run from whose end it starts

    std::vector<std::string> case_overrides() const;
    TrainingOptions training_options() const;
  };

  std::vector<std::string> keys;
  std::vector<Variant> all;
};

}  // namespace mirrorflow
