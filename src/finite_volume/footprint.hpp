#pragma once

#include "core/memory.hpp"
#include "input/case.hpp"
#include "mesh/partition.hpp"

namespace mirrorflow {

struct FieldReport;

/// An upper estimate of the bytes that the fullest rank needs. The velocity's tables count only if
/// there is a `field`, which may have been planned for the same case on `planned_cells`.
double bytes_needed(const Case& problem, const Partition& partition,
                    const FieldReport* field = nullptr, std::span<const int> planned_cells = {});

/// Throws InputError if the run cannot fit in PETSc's indices.
void require_indexable(const Case& problem, const Partition& partition);

/// Throws InputError, on all ranks, if it cannot fit there or in the memory of their nodes, or
/// if its device cannot solve it.
void require_room(const Case& problem, const Communicator& ranks,
                  const FieldReport* field = nullptr);

}  // namespace mirrorflow
