#pragma once

#include <string>

#include "finite_volume/upwind.hpp"
#include "output/output_folder.hpp"

namespace mirrorflow {

/// Of the index file of a frame.
std::string density_frame_extension(const Mesh& mesh);

/// Each rank writes its piece, and the root the index of the pieces. All ranks call it.
void write_density_frame(Upwind& solver, OutputFolder& folder, const std::string& stem);

}  // namespace mirrorflow
