// The exceptions that end a command. Each has its cause as a value.
#pragma once

#include "core/codes.hpp"
#include "mirrorflow/error.hpp"

namespace mirrorflow {

template <class Base>
struct Diagnosed : Base {
  explicit Diagnosed(Diagnostic found) : Base(found.message()), cause(std::move(found)) {}
  Diagnosed(Code code, Message words) : Diagnosed(diagnosis(code, std::move(words))) {}
  template <class First, class... More>
  Diagnosed(Code code, fmt::format_string<First, More...> marked, First&& first, More&&... more)
      : Diagnosed(code, {marked, std::forward<First>(first), std::forward<More>(more)...}) {}

  Diagnostic cause;
};

using Refusal = Diagnosed<InputError>;
using Failure = Diagnosed<RunError>;

/// A step failed, on all ranks together, so that they can still save the last good state.
struct SolverFailure : Failure {
  explicit SolverFailure(Diagnostic found) : Failure(std::move(found)) {}
};

/// Also of an exception from a library or from a user's program, which has only words.
Diagnostic cause_of(const std::exception& error);

}  // namespace mirrorflow
