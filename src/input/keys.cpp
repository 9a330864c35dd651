#include "input/keys.hpp"

namespace mirrorflow {

std::span<const KeyRule> key_rules() {
  static constexpr KeyRule rules[]{
      {"format", OnResume::free},
      // These two only lift a refusal, and change no number.
      {"data.ragged", OnResume::free},
      {"data.keep_rows", OnResume::free},
      {"data.negative", OnResume::fixed, "-1"},
      {"data.header", OnResume::fixed, "false"},
      {"data.row_names", OnResume::fixed, "false"},
      {"data.comments", OnResume::fixed, "false"},
      {"data.missing", OnResume::fixed, "\"refuse\""},
      {"exact.manufactured", OnResume::fixed, "false"},
      {"exact.", OnResume::free},
      {"scheme.cfl", OnResume::stepping},
      {"scheme.method", OnResume::fixed, "\"upwind\""},
      {"scheme.max_peclet", OnResume::stepping, "0.5"},
      {"scheme.scramblings", OnResume::free},
      {"refine.", OnResume::free},
      {"time.end", OnResume::free},
      {"time.max_step", OnResume::stepping},
      {"time.tolerance", OnResume::stepping},
      {"time.steady_tolerance", OnResume::free},
      {"time.picard_sweeps", OnResume::free},
      {"time.stop_risk", OnResume::free},
      {"output.observe", OnResume::fixed},
      {"output.", OnResume::free},
      {"checkpoint.", OnResume::free},
  };
  return rules;
}

KeyRule rule_for(std::string_view key, std::span<const KeyRule> rules) {
  for (const KeyRule& rule : rules) {
    if (rule.key == key || (rule.key.ends_with('.') && key.starts_with(rule.key))) return rule;
  }
  return {key};
}

}  // namespace mirrorflow
