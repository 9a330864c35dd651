#include "core/console.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "core/events.hpp"

namespace mirrorflow {
namespace {

/// Open MPI's launcher gives each rank a terminal, wherever its own output goes.
bool on_terminal() {
  return isatty(STDOUT_FILENO) != 0 && std::getenv("OMPI_COMM_WORLD_RANK") == nullptr;
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// A log that cannot be written is no reason to lose the run.
void put(std::FILE* stream, const std::string& text) {
  std::fputs(text.c_str(), stream);
  std::fflush(stream);
}

}  // namespace

std::string duration_text(double seconds) {
  if (seconds < 0.1) return fmt::format("{:.3f} s", seconds);
  if (seconds < 59.5) return fmt::format("{:.2g} s", seconds);
  const long whole = std::lround(std::min(seconds, 1e12));
  return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                      : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

Console::Console(const Communicator& ranks, bool quiet, bool events)
    : speaks_(ranks.is_root()),
      quiet_(quiet),
      events_(events),
      terminal_(!events && on_terminal()) {}

void Console::clear_bar() {
  if (bar_shown_) put(stdout, "\r\033[K");
  bar_shown_ = false;
}

void Console::line(std::string_view text) {
  if (!speaks_ || quiet_) return;
  clear_bar();
  put(stdout, events_ ? event_line("line", {{"text", text}}) : fmt::format("{}\n", text));
}

void Console::note(const Message& words) {
  if (!events_) return line("note      " + words.text());
  if (speaks_ && !quiet_) put(stdout, event_line("note", json_of(words, "text")));
}

void Console::level(std::string_view name) {
  if (!events_) return line(fmt::format("level     {}", name));
  if (speaks_) put(stdout, event_line("level", {{"name", name}}));
}

void Console::member(std::size_t index, std::size_t count, std::string_view label) {
  if (!events_) return line(fmt::format("run {} of {}: {}", index + 1, count, label));
  if (speaks_)
    put(stdout, event_line("member", {{"index", index}, {"count", count}, {"name", label}}));
}

void Console::warning(const Diagnostic& diagnostic) {
  if (diagnostic.is_note() && !events_) return note(diagnostic.words());
  if (!speaks_) return;
  if (events_) return put(stdout, event_line("diagnostic", json_of(diagnostic)));
  clear_bar();
  put(stderr, fmt::format("mirrorflow: warning: {}\n", diagnostic.message()));
}

void Console::start_progress(double done) {
  watch_ = {};
  started_at_ = shown_at_ = done;
  shown_seconds_ = 0;
}

void Console::progress(double done, std::string_view text) {
  if (!speaks_ || quiet_ || !(done > started_at_)) return;
  const double seconds = watch_.seconds();
  const double waited = seconds - shown_seconds_;
  const bool next_tenth = std::floor(10 * done) > std::floor(10 * shown_at_);
  if (terminal_ ? bar_shown_ && waited < 0.1 : !next_tenth && waited < (events_ ? 0.2 : 60)) return;
  shown_at_ = done;
  shown_seconds_ = seconds;
  const std::string left = duration_text(seconds * (1 - done) / (done - started_at_));
  if (events_)
    return put(stdout, event_line("progress", {{"done", done}, {"left", left}, {"text", text}}));
  const std::string status = fmt::format("{:3.0f}%  {} left  {}", 100 * done, left, text);
  if (!terminal_) return line(status);
  constexpr int width = 16;
  const int filled = std::clamp(static_cast<int>(done * width), 0, width);
  // A line that wraps could not be redrawn.
  const std::string bar = fmt::format("[{:.<{}}] {}", std::string(filled, '#'), width, status);
  put(stdout, "\r\033[K" + bar.substr(0, terminal_columns() - 1));
  bar_shown_ = true;
}

}  // namespace mirrorflow
