#include "cli/command.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/text.hpp"
#include "run/run_case.hpp"

namespace mirrorflow::cli {

Case Invocation::load(const std::vector<std::string>& more) const {
  std::vector<std::string> all = overrides;
  all.insert(all.end(), more.begin(), more.end());
  return load_on_all(file, all, {}, job.ranks, device);
}

std::optional<double> Invocation::real(const std::string& option, const std::string& rule,
                                       const std::function<bool(double)>& holds) const {
  if (!has(option)) return std::nullopt;
  const std::optional<double> number = to_number(trimmed(text(option)));
  if (number && holds(*number)) return number;
  throw Refusal(Code::bad_option, "`--{}` must be {}, not \"{}\"", option, rule,
                excerpt(text(option)));
}

std::optional<double> Invocation::positive(const std::string& option) const {
  return real(option, "a positive number", [](double x) { return x > 0; });
}

std::optional<long> Invocation::whole(const std::string& option, long lowest, long highest) const {
  return real(option, fmt::format("a whole number from {} to {}", lowest, highest),
              [&](double x) { return x == std::floor(x) && x >= lowest && x <= highest; });
}

std::vector<int> Invocation::numbers(const std::string& option) const {
  std::vector<int> values;
  for (const std::string& word : split(text(option), ',')) {
    const std::optional<double> number = to_number(word);
    if (!number || *number < 1 || *number > 2e9 || *number != std::floor(*number)) {
      throw Refusal(
          Code::bad_option,
          "`--{}` takes positive whole numbers between commas, and `value=\"{}\"` is not one",
          option, excerpt(word));
    }
    values.push_back(static_cast<int>(*number));
  }
  return values;
}

}  // namespace mirrorflow::cli
