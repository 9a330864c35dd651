#pragma once

#include <string>

#include "output/output_folder.hpp"
#include "points/characteristics/mesh_density.hpp"

namespace mirrorflow {

/// STEM.pvtr and its one piece, with the densities among output.fields. All ranks call it.
void write_mesh_frame(const Case& problem, const MeshDensity& mesh, OutputFolder& folder,
                      const std::string& stem);

}  // namespace mirrorflow
