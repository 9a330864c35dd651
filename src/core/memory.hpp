#pragma once

#include <string>

#include "core/communicator.hpp"

namespace mirrorflow {

/// Throws InputError, on all ranks, unless the `mine` bytes that each needs for the `things` of a
/// `setting` fit in its address space and together in their node.
void require_memory(double mine, const std::string& setting, const std::string& things,
                    const Communicator& ranks);

/// The most memory that this process has held.
double peak_bytes();

}  // namespace mirrorflow
