#pragma once

#include "formats/history.hpp"
#include "run/observer.hpp"

namespace mirrorflow {

/// Gives every step its row in history.csv.
class HistoryObserver final : public Observer {
 public:
  HistoryObserver(OutputFolder& folder, long first_step)
      : history_(folder, first_step), recorded_step_(history_.has_first_row() ? first_step : -1) {}

  void observe(Method& method) override {
    const auto timer = method.phases().time(Phase::output);
    if (method.measure().step != recorded_step_) history_.add(columns_of(method.measure()));
  }

  History& history() { return history_; }

 private:
  History history_;
  long recorded_step_;
};

}  // namespace mirrorflow
