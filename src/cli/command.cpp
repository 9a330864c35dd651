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

std::vector<int> Invocation::numbers(const std::string& option) const {
  std::vector<int> values;
  for (const std::string& word : split(options[option].as<std::string>(), ',')) {
    const std::optional<double> number = to_number(word);
    if (!number || *number < 1 || *number > 2e9 || *number != std::floor(*number)) {
      throw InputError(
          fmt::format("--{} takes positive whole numbers between commas, and \"{}\" is not one",
                      option, excerpt(word)));
    }
    values.push_back(static_cast<int>(*number));
  }
  return values;
}

}  // namespace mirrorflow::cli
