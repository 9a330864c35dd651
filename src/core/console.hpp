#pragma once

#include <string>
#include <string_view>

#include "core/communicator.hpp"
#include "core/diagnostic.hpp"
#include "core/phases.hpp"

namespace mirrorflow {

/// What the user sees while a command runs. Only the root prints.
class Console {
 public:
  /// With `events` it prints lines of JSON, for a program to read.
  Console(const Communicator& ranks, bool quiet, bool events = false);
  ~Console() { clear_bar(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  void line(std::string_view text);
  /// How the input was understood.
  void note(const Message& words);
  /// Announces a level of a study, or run `index` of a sweep's `count`, counted from 0.
  void level(std::string_view name);
  void member(std::size_t index, std::size_t count, std::string_view label);
  /// To standard error, even when quiet. One that is only a note is printed as a note.
  void warning(const Diagnostic& diagnostic);

  /// Begins a piece of work, of which `done` is already behind.
  void start_progress(double done = 0);
  /// On a terminal, a bar with the time left. In a log, a plain line now and then.
  void progress(double done, std::string_view text);

 private:
  void clear_bar();

  bool speaks_;
  bool quiet_;
  bool events_;
  bool terminal_;
  bool bar_shown_ = false;
  Stopwatch watch_;
  double started_at_ = 0;
  double shown_at_ = 0;
  double shown_seconds_ = 0;
};

/// As "42 s", "7 min 5 s" or "3 h 20 min".
std::string duration_text(double seconds);

}  // namespace mirrorflow
