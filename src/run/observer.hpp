#pragma once

#include "method/method.hpp"
#include "method/stop_risk.hpp"

namespace mirrorflow {

/// Something that looks at a run at its start and after every step. All ranks call it.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void observe(Method& method) = 0;
};

inline bool at_end(const Case& problem, const Method& method) {
  return method.measure().time >= problem.times().end || method.steady() ||
         reached_stop_risk(problem, method.measure().risk);
}

}  // namespace mirrorflow
