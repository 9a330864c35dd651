#pragma once

#include <string>
#include <vector>

#include "input/case.hpp"
#include "mesh/mesh.hpp"

namespace mirrorflow {

struct Start {
  CellArray masses;    ///< normalised on the mesh
  double cut_off = 0;  ///< a bound on the mass that lies outside the box
  double narrow = 0;   ///< the mass of its peaks that are narrower than a cell
};

/// Adds a warning if the mesh loses a part of the start. All ranks call it.
Start initial_masses(const Case& problem, const Mesh& mesh, Diagnostics& warnings);

/// What the stepper holds of a start that has these masses in the cells. All ranks call it.
CellArray unknowns_of_start(const Case& problem, const Mesh& mesh, CellArray masses);

}  // namespace mirrorflow
