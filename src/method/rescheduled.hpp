#pragma once

#include <memory>

#include "method/method.hpp"

namespace mirrorflow {

/// The method for a case with a learning rate, from one that solves `in_flow_time` of that case.
/// The inner method never sees the rate, so a jump in it costs neither steps nor accuracy.
std::unique_ptr<Method> with_learning_rate(const Case& problem, std::unique_ptr<Method> inner,
                                           Console& console);

}  // namespace mirrorflow
