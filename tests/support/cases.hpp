// Small cases for the tests of the model and of the input side.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/events.hpp"
#include "core/failure.hpp"
#include "input/case_file.hpp"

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

/// Whether `action` throws a Refusal with that code, and with those among its fields.
template <class Action>
testing::AssertionResult refuses(const Action& action, const Diagnostic& expected) {
  try {
    action();
  } catch (const Refusal& refusal) {
    const auto has = [&](const auto& field) {
      return std::ranges::count(refusal.cause.fields, field) > 0;
    };
    if (refusal.cause.code == expected.code && std::ranges::all_of(expected.fields, has))
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << event_line(refusal.cause.name().data(), json_of(refusal.cause).at("fields"))
           << refusal.what();
  }
  return testing::AssertionFailure() << "accepted, not refused as " << expected.name();
}

/// For tests of the wording: whether it throws an InputError whose message has all the `pieces`.
template <class Action>
testing::AssertionResult refuses_in_words(const Action& action, const Strings& pieces) {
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
