#pragma once

#include <algorithm>

#include "formats/state.hpp"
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
    const OutputSettings& output = problem_.output;
    if (!at_end(problem_, method) &&
        !(output.frames && std::ranges::binary_search(output.times, record.time)))
      return;
    const auto timer = method.phases().time(Phase::output);
    write_state(folder_, method.row_number(), record.time, problem_, method.state());
  }

 private:
  const Case& problem_;
  OutputFolder& folder_;
};

}  // namespace mirrorflow
