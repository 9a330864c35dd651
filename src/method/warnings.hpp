#pragma once

#include "core/codes.hpp"
#include "core/console.hpp"

namespace mirrorflow {

/// A run's warnings. Each is printed once, and kept for the summary.
class Warnings {
 public:
  explicit Warnings(Console& console, bool silent = false) : console_(console), silent_(silent) {}

  /// Unless one with that code was given.
  void add(const Diagnostic& diagnostic);
  /// Unless one with those words was given.
  void add_another(const Diagnostic& diagnostic);
  bool given(Code code) const;

  /// Prints those that silence has held back.
  void release();
  /// Forgets one that has been held back.
  void withdraw(Code code);

  const Diagnostics& all() const { return given_; }

 private:
  Console& console_;
  bool silent_;
  Diagnostics given_;
  std::size_t printed_ = 0;
};

}  // namespace mirrorflow
