#pragma once

#include <string>

#include "output/output_folder.hpp"
#include "points/characteristics/frame_fields.hpp"

namespace mirrorflow {

/// STEM.pvtr and its one piece, with those of output.fields. All ranks call it.
void write_mesh_frame(const Case& problem, const MeshDensity& mesh, const FrameFields& fields,
                      OutputFolder& folder, const std::string& stem);

}  // namespace mirrorflow
