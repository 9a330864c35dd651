// Small cases for the tests of the model and of the input side.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "input/case_file.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {

using Strings = std::vector<std::string>;

/// Tests cite its line numbers.
inline const std::string small_case = R"([potential]
type = "norm-squared"
p = 1.5
[unit]
type = "ridge"
[loss]
type = "squared"
[data]
type = "gaussian-mixture"
components = [{ label = 1, mean = [1, 0.5], std = 0.2 }]
[initial]
type = "gaussian"
std = 0.5
[mesh]
lower = [-4, -4]
upper = [4, 4]
cells = [32, 32]
[time]
end = 4
[output]
times = [0, 2, 4]
)";

inline Case small_case_with(const Strings& overrides) {
  return parse_case(small_case, "case.toml", overrides);
}

/// On the same box with any number of parameters, and with no data.
inline Case case_of_dimension(int dimension, const Strings& overrides) {
  return parse_case("model.parameters = " + std::to_string(dimension) + R"(
energy.weight_decay = 1
initial = { type = "gaussian", std = 0.5 }
mesh = { lower = -4, upper = 4 }
time.end = 4
)",
                    "case.toml", overrides);
}

/// Whether `action` throws an InputError whose message has every one of `pieces`.
template <class Action>
testing::AssertionResult refuses(const Action& action, const Strings& pieces) {
  try {
    action();
  } catch (const InputError& error) {
    const std::string message = error.what();
    for (const std::string& piece : pieces) {
      if (message.find(piece) != std::string::npos) continue;
      return testing::AssertionFailure() << "no \"" << piece << "\" in: " << message;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "accepted, not refused with \"" << pieces.at(0) << '"';
}

}  // namespace mirrorflow
