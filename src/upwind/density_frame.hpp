#pragma once

#include <string>

#include "formats/output_folder.hpp"
#include "upwind/solver.hpp"

namespace mirrorflow {

/// The index file of a frame whose files start with `stem`.
std::string density_frame_name(const Case& problem, const std::string& stem);

/// Each rank writes its piece, and the root the index of the pieces. All ranks call it.
void write_density_frame(Solver& solver, OutputFolder& folder, const std::string& stem);

}  // namespace mirrorflow
