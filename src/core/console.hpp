#pragma once

#include <string>
#include <string_view>

#include "core/communicator.hpp"
#include "core/phases.hpp"

namespace mirrorflow {

/// What the user sees while a command runs. Only the root prints.
class Console {
 public:
  Console(const Communicator& ranks, bool quiet);
  ~Console() { clear_bar(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  void line(std::string_view text);
  /// To standard error, even when quiet.
  void warning(std::string_view text);

  /// Begins a piece of work, of which `done` is already behind.
  void start_progress(double done = 0);
  /// On a terminal, a bar with the time left. In a log, a plain line now and then.
  void progress(double done, std::string_view text);

 private:
  void clear_bar();

  bool speaks_;
  bool quiet_;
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
