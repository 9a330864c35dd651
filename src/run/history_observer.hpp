#pragma once

#include <exception>

#include "core/reduction.hpp"
#include "output/history.hpp"
#include "run/observer.hpp"

namespace mirrorflow {

/// Writes the rows of history.csv. If the root cannot write one, the others learn that
/// from the next poll, so that a row needs no reduction of its own.
class HistoryObserver final : public Observer {
 public:
  HistoryObserver(OutputFolder& folder, const Method& method, Poll& poll)
      : ranks_(folder.ranks()),
        history_(folder, method.row(), method.row_number()),
        recorded_(history_.has_first_row() ? method.row_number() : -1),
        poll_(poll),
        failed_(poll.add([this] { return failure_ != nullptr; })) {}

  void observe(Method& method) override {
    const auto timer = method.phases().time(Phase::output);
    if (poll_[failed_]) check();
    if (!ranks_.is_root() || failure_ || method.row_number() == recorded_) return;
    recorded_ = method.row_number();
    try {
      history_.write(method.row());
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
  long recorded_;  // the number of the last row
  std::exception_ptr failure_;
  const Poll& poll_;
  std::size_t failed_;
};

}  // namespace mirrorflow
