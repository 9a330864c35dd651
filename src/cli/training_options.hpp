// The options that `train` and `compare` share.
#pragma once

#include <functional>
#include <optional>

#include "cli/command.hpp"
#include "particles/training.hpp"

namespace mirrorflow::cli {

/// --seed, --step and --batch.
void describe_training(po::options_description_easy_init add);
Training read_training(const Invocation& call);

/// An option's value, if it was given. Each throws InputError, which quotes the rule.
std::optional<double> real_option(const Invocation& call, const std::string& option,
                                  const std::string& rule,
                                  const std::function<bool(double)>& holds);
std::optional<long> whole_option(const Invocation& call, const std::string& option, long lowest,
                                 long highest);

/// From all the options of `train`.
Training training_of(const Invocation& call);

}  // namespace mirrorflow::cli
