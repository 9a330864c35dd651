// The characteristics as the answer against which `converge` measures the mesh.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "output/summary.hpp"
#include "run/run_case.hpp"
#include "study/convergence_table.hpp"
#include "study/exact.hpp"

namespace mirrorflow {

/// The name of its folder in the study's.
inline constexpr const char* reference_name = "reference";

struct Reference {
  RunOutcome outcome;
  /// Empty if the density cannot be traced back to the start.
  std::optional<ExactSolution> density;

  /// Makes its numbers those against which the table's levels are measured.
  void enter_in(ConvergenceTable& table) const;
  /// Adds its own warnings, and one if it is too rough for the table's finest level.
  void report(const ConvergenceTable& table, Json& details, Diagnostics& notices) const;
};

/// The case along the characteristics, with steps and a quadrature that suit a reference for the
/// mesh of `levels`.
Case reference_case(Case problem, const Case& levels);

/// Empty if the job had to stop. All ranks call it.
std::optional<Reference> solve_reference(const Case& problem, bool with_density, const Job& job);

}  // namespace mirrorflow
