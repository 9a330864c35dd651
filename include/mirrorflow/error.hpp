#pragma once

#include <stdexcept>

namespace mirrorflow {

/// The case, a file that it names, or an option is wrong. The program exits with status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A valid run could not go on. The program exits with status 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace mirrorflow
