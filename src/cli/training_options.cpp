#include "cli/training_options.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/limits.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow::cli {

std::optional<double> real_option(const Invocation& call, const std::string& option,
                                  const std::string& rule,
                                  const std::function<bool(double)>& holds) {
  if (call.options.count(option) == 0) return std::nullopt;
  const auto& text = call.options[option].as<std::string>();
  const std::optional<double> number = to_number(trimmed(text));
  if (number && holds(*number)) return number;
  throw InputError(fmt::format("--{} must be {}, not \"{}\"", option, rule, excerpt(text)));
}

std::optional<long> whole_option(const Invocation& call, const std::string& option, long lowest,
                                 long highest) {
  const std::optional<double> number =
      real_option(call, option, fmt::format("a whole number from {} to {}", lowest, highest),
                  [&](double x) { return x == std::floor(x) && x >= lowest && x <= highest; });
  return number ? std::optional(std::lround(*number)) : std::nullopt;
}

void describe_training(po::options_description_easy_init add) {
  add("seed", po::value<std::string>()->value_name("S"), "the (first) seed (default 0)");
  add("step", po::value<std::string>()->value_name("TAU"),
      "an update takes the time TAU / width (default 1)");
  add("batch", po::value<std::string>()->value_name("B"), "samples in each update (default 1)");
}

Training read_training(const Invocation& call) {
  Training training;
  training.seed = whole_option(call, "seed", 0, limits::seed).value_or(training.seed);
  training.step = real_option(call, "step", "a positive number", [](double step) {
                    return step > 0;
                  }).value_or(training.step);
  training.batch = whole_option(call, "batch", 1, limits::batch).value_or(training.batch);
  return training;
}

}  // namespace mirrorflow::cli
