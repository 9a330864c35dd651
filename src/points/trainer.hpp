#pragma once

#include <memory>

#include "method/method.hpp"
#include "points/training.hpp"

namespace mirrorflow {

/// The training of a finite ensemble, as a method: see docs/method.md. Its record's `step`
/// counts the updates. It makes many at a time, and only some of its states get a row.
std::unique_ptr<Method> make_trainer(const Case& problem, const Training& training,
                                     const Communicator& ranks, Console& console);

}  // namespace mirrorflow
