// The numerical keys that a run chooses when its case does not give them.
#pragma once

#include "input/case.hpp"

namespace mirrorflow {

/// Whether the run chooses its own cells or points. If not, it chooses only the mesh's place.
bool chooses_size(const Case& problem);

/// Whether it chooses the mesh's box, and with that its coordinates and its grading.
bool chooses_box(const Case& problem);

// A study's member is solved as if its case gave these.
/// With its cells or points, and no tolerance to meet.
Case with_size_given(Case problem);
Case with_box_given(Case problem);

/// Those keys of a level of the case, but for the ones that the case gives.
Settings chosen_keys(const Case& level);

/// The case with those of the stored keys that it leaves to the run. The others are passed over.
Case with_chosen(Case problem, const Settings& keys);

}  // namespace mirrorflow
