#pragma once

#include <optional>
#include <vector>

#include "input/case.hpp"
#include "method/job.hpp"

namespace mirrorflow {

/// What a study refines. At most one list is given, and it increases. The mesh needs one.
struct Refinement {
  std::vector<int> cells;     ///< along direction 1; direction 2 keeps the case's proportion
  std::vector<int> substeps;  ///< by which the time step is divided, on the case's mesh
  bool successive = false;    ///< whether to pass over an exact solution
  /// Levels are added until the uncertainty of the risk, or else of the energy, is below it.
  std::optional<double> target{};
  std::vector<int> points{};  ///< of the characteristics
  /// The case along the characteristics, if the mesh is to be measured against that.
  std::optional<Case> reference{};
};

/// The whole of `mirrorflow converge`. False if it stopped early. All ranks call it.
bool converge(Case problem, const Refinement& refinement, const Job& job);

}  // namespace mirrorflow
