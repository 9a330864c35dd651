#pragma once

#include "case/case.hpp"
#include "core/communicator.hpp"
#include "mesh/partition.hpp"

namespace mirrorflow {

/// An upper estimate of the bytes that the fullest rank needs. Nothing is allocated.
double bytes_needed(const Case& problem, const Partition& partition);

/// Throws InputError if the run cannot fit in PETSc's indices.
void require_indexable(const Case& problem, const Partition& partition);

/// Throws InputError, on all ranks, if it cannot fit there or in the memory of their nodes.
void require_room(const Case& problem, const Communicator& ranks);

/// The second part of that, for a rank that needs `mine` bytes for the `things` of a `setting`.
void require_memory(double mine, const std::string& setting, const std::string& things,
                    const Communicator& ranks);

/// The most memory that this process has held.
double peak_bytes();

}  // namespace mirrorflow
