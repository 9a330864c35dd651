// The options that `train` and `compare` share.
#pragma once

#include <functional>
#include <optional>

#include "cli/command.hpp"
#include "points/training.hpp"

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

/// All the options that describe a training.
void describe_one_training(po::options_description_easy_init add);
Training training_of(const Invocation& call);

/// What `train` shares with `run`, whose training is null.
void describe_run(po::options_description_easy_init add);
int execute_run(const Invocation& call, const Training* training);

}  // namespace mirrorflow::cli
