// The options that `train` and `compare` share.
#pragma once

#include "cli/command.hpp"
#include "points/training.hpp"

namespace mirrorflow::cli {

/// --seed, --step and --batch.
void describe_training(po::options_description_easy_init add);
Training read_training(const Invocation& call);

/// All the options that describe a training.
void describe_one_training(po::options_description_easy_init add);
Training training_of(const Invocation& call);

/// What `train` shares with `run`, whose training is null.
void describe_run(po::options_description_easy_init add);
bool execute_run(const Invocation& call, const Training* training);

}  // namespace mirrorflow::cli
