#pragma once

#include <string>
#include <vector>

#include "input/case.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

/// The Gauss points along each side of a cell with which a start is averaged.
int start_points(const InitialDensity& initial, int order);

struct Start {
  CellArray masses;    ///< normalised on the mesh
  double cut_off = 0;  ///< a bound on the mass that lies outside the box
};

/// Adds a warning if the mesh loses a part of the start. All ranks call it.
Start initial_masses(const Case& problem, const Mesh& mesh, Diagnostics& warnings);

}  // namespace mirrorflow
