#pragma once

#include "run/observer.hpp"

#include <cmath>

namespace mirrorflow {

/// Warns as soon as the state should not be trusted.
class MonitorObserver final : public Observer {
 public:
  explicit MonitorObserver(Warnings& warnings) : warnings_(warnings) {}
  void observe(Method& method) override { method.monitor(warnings_); }

  /// What only the last row can show.
  void conclude(const Case& problem, const Method& method) {
    const Record& last = method.measure();
    if (const std::string text = stop_risk_warning(problem, last.time, last.risk); !text.empty())
      warnings_.add(text, "stop-risk");
    for (const auto& entry : problem.model.observed) {
      if (std::isfinite(value_in(method.row(), entry.first))) continue;
      warnings_.add("output.observe." + entry.first +
                    " has no mean, since its formula is not finite at some of the points. Change "
                    "it where it is not defined, as in theta1 > 0 ? log(theta1) : 0");
    }
  }

 private:
  Warnings& warnings_;
};

}  // namespace mirrorflow
