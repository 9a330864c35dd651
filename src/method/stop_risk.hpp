// time.stop_risk: the run ends at the moment when the risk falls to a value.
#pragma once

#include <memory>

#include "method/method.hpp"

namespace mirrorflow {

/// How near to time.stop_risk the last risk is, relative to it.
inline constexpr double stop_risk_tolerance = 1e-9;

inline bool reached_stop_risk(const Case& problem, double risk) {
  const std::optional<double>& wanted = problem.times().stop_risk;
  return wanted && risk <= *wanted + stop_risk_tolerance * std::abs(*wanted);
}

/// The method whose step, where it would pass that moment, ends at it.
std::unique_ptr<Method> with_stop_risk(const Case& problem, std::unique_ptr<Method> inner);

}  // namespace mirrorflow
