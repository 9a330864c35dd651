#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "core/point.hpp"

namespace mirrorflow {

/// The x and y coordinates of a rectilinear grid, in VTK's XML (.vtr) or legacy (.vtk) format, that
/// is at most one cell thick in z. Throws InputError.
GridLines read_vtk_edges(const std::filesystem::path& path, int dimension);

}  // namespace mirrorflow
