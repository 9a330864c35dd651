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
    const std::optional<double>& stop_risk = problem.times().stop_risk;
    if (const bool missed = !reached_stop_risk(problem, last.risk);
        stop_risk && (missed || last.time == 0)) {
      warnings_.add({missed ? Code::stop_risk_missed : Code::stop_risk_at_start,
                     {{"risk", last.risk}, {"time", last.time}, {"stop_risk", *stop_risk}}});
    }
    for (const auto& entry : problem.model().observed) {
      if (std::isfinite(value_in(method.row(), entry.first))) continue;
      warnings_.add_another({Code::observed_not_finite, {{"name", entry.first}}});
    }
  }

 private:
  Warnings& warnings_;
};

}  // namespace mirrorflow
