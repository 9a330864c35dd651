#pragma once

#include <exception>

#include "core/reduction.hpp"
#include "formats/history.hpp"
#include "run/observer.hpp"

namespace mirrorflow {

/// Gives every step its row in history.csv. If the root cannot write one, the others learn that
/// from the next poll, so that a row needs no reduction of its own.
class HistoryObserver final : public Observer {
 public:
  HistoryObserver(OutputFolder& folder, long first_step, Poll& poll)
      : ranks_(folder.ranks()),
        history_(folder, first_step),
        recorded_step_(history_.has_first_row() ? first_step : -1),
        poll_(poll),
        failed_(poll.add([this] { return failure_ != nullptr; })) {}

  void observe(Method& method) override {
    const auto timer = method.phases().time(Phase::output);
    if (poll_[failed_]) check();
    if (!ranks_.is_root() || failure_ || method.measure().step == recorded_step_) return;
    try {
      history_.write(columns_of(method.measure()));
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
  }

  /// Throws on all ranks if a row could not be written.
  void check() const {
    ranks_.on_root([&] {
      if (failure_) std::rethrow_exception(failure_);
    });
  }
  History& history() { return history_; }

 private:
  Communicator ranks_;
  History history_;
  long recorded_step_;
  std::exception_ptr failure_;
  const Poll& poll_;
  std::size_t failed_;
};

}  // namespace mirrorflow
