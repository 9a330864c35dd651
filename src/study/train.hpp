#pragma once

#include <optional>

#include "particles/training.hpp"
#include "run/job.hpp"

namespace mirrorflow {

/// What makes it the same training as a stored one. All ranks call it.
Settings training_identity(const Case& problem, const Training& training,
                           const Communicator& ranks);

/// What is said before it begins.
std::vector<std::string> notes_of(const Case& problem, const Training& training);

/// The whole of `mirrorflow train`. The history has about `rows` rows beside those at the output
/// times. All ranks call it.
void train(const Case& problem, const Training& training, std::optional<long> rows, const Job& job);

}  // namespace mirrorflow
