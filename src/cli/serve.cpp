// A request on standard input is a count of bytes, as 8 of them, and then words that each end in a
// zero byte. They are a command line, or else
//     "outputs" FOLDER VERSION TIME ROWS COLUMNS [NAME ...]
// which the columns of an array of doubles follow. The answer is the events of the command, or the
// event `outputs` with its rows of doubles, between the events `begin` and `end`.
#include "cli/serve.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "cli/command.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "study/predict.hpp"

namespace mirrorflow::cli {
namespace {

constexpr int idle_milliseconds = 30'000;
/// Beyond this, what was freed goes back to the system. A small run is quicker for finding it here.
constexpr double most_kept_bytes = 1.2e8;

template <class Item>
bool receive(Item* items, std::size_t count) {
  return std::fread(items, sizeof(Item), count, stdin) == count;
}

/// Empty if none comes.
Words next_request() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  std::uint64_t bytes = 0;
  if (poll(&input, 1, idle_milliseconds) != 1 || !receive(&bytes, 1)) return {};
  std::string text(std::min<std::uint64_t>(bytes, 1 << 30), '\0');
  Words words;
  if (!receive(text.data(), text.size())) return words;
  for (std::size_t at = 0; at < text.size(); at += words.back().size() + 1)
    words.emplace_back(&text[at]);
  return words;
}

/// Keeps the last predictor for as long as the caller knows its folder by the same version.
class Predictions {
 public:
  void answer(const Words& request) {
    std::vector columns(std::stoul(request.at(5)), std::vector<double>(std::stoul(request.at(4))));
    for (std::vector<double>& column : columns) {
      if (!receive(column.data(), column.size())) return;
    }
    if (const Words source(request.begin(), request.begin() + 4);
        !predictor_ || source != source_) {
      predictor_.emplace(request[1],
                         request[3].empty() ? std::nullopt : std::optional(std::stod(request[3])));
      source_ = source;
    }
    Words names;
    for (std::size_t k = 6; k < request.size(); ++k) names.emplace_back(trimmed(request[k]));
    const std::vector<double> values =
        (*predictor_)(table_of_array(names, std::move(columns), predictor_->for_features()));
    std::fputs(event_line("outputs", {{"count", values.size()}}).c_str(), stdout);
    std::fwrite(values.data(), sizeof(double), values.size(), stdout);
  }

 private:
  std::optional<Predictor> predictor_;
  Words source_;
};

}  // namespace

int serve(const std::function<int(const Words&)>& execute,
          const volatile std::sig_atomic_t& signalled) {
  Predictions predictions;
  for (Words request; signalled == 0 && !(request = next_request()).empty();) {
    const Stopwatch watch;
    std::fputs(event_line("begin", Json::object()).c_str(), stdout);
    if (request[0] == "outputs") {
      predictions.answer(request);
    } else {
      // Until the caller has read that, it may put the request to another solver.
      if (std::fflush(stdout) != 0) break;
      std::ofstream("/proc/self/clear_refs") << 5;  // the peak of the memory starts afresh
      // The caller has chosen the signal by which the end of the input, at its death, stops this.
      fcntl(STDIN_FILENO, F_SETFL, O_ASYNC);
      if (const int status = execute(request); status != 0) return status;
      fcntl(STDIN_FILENO, F_SETFL, 0);
    }
    std::fputs(event_line("end", Json::object()).c_str(), stdout);
    std::fflush(stdout);
    // A shorter request cannot have filled much, and asking would delay the next one.
    if (watch.seconds() > 1e-3 && peak_bytes() > most_kept_bytes) malloc_trim(0);
  }
  return 0;
}

}  // namespace mirrorflow::cli
