#pragma once

#include <string>

#include "characteristics/mesh_density.hpp"
#include "formats/output_folder.hpp"

namespace mirrorflow {

/// STEM.pvtr and its one piece, with the densities among output.fields. All ranks call it.
void write_mesh_frame(const Case& problem, const MeshDensity& mesh, OutputFolder& folder,
                      const std::string& stem);

}  // namespace mirrorflow
