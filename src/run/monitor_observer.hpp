#pragma once

#include "run/observer.hpp"

namespace mirrorflow {

/// Warns as soon as the state should not be trusted.
class MonitorObserver final : public Observer {
 public:
  explicit MonitorObserver(Warnings& warnings) : warnings_(warnings) {}
  void observe(Method& method) override { method.monitor(warnings_); }

 private:
  Warnings& warnings_;
};

}  // namespace mirrorflow
