#pragma once

#include <algorithm>

#include "output/state.hpp"
#include "run/observer.hpp"

namespace mirrorflow {

/// Stores the state with each frame, and at the end also without frames.
class StateObserver final : public Observer {
 public:
  /// Removes the states after that of the row `first_row`.
  StateObserver(const Case& problem, OutputFolder& folder, long first_row)
      : problem_(problem), folder_(folder) {
    remove_states_after(folder, first_row);
  }

  void observe(Method& method) override {
    const Record& record = method.measure();
    if (!at_end(problem_, method) &&
        !(problem_.output.frames &&
          std::ranges::binary_search(problem_.times().outputs, record.time)))
      return;
    const auto timer = method.phases().time(Phase::output);
    write_state(folder_, method.row_number(), record.time, problem_, method.state());
  }

 private:
  const Case& problem_;
  OutputFolder& folder_;
};

}  // namespace mirrorflow
