#pragma once

#include <optional>
#include <string>
#include <vector>

#include "input/case.hpp"
#include "method/job.hpp"
#include "output/history.hpp"
#include "study/slices.hpp"

namespace mirrorflow {

class StudyFolder;

/// How far a state at the end time is from the mean-field limit.
struct Errors {
  double risk = 0;
  double potential_energy = 0;
  double wasserstein = 0;
};

/// The PDE's state at the end time, against which ensembles are measured.
struct MeanFieldLimit {
  double risk;
  double potential_energy;
  Slices slices;
  /// Those of the same run with half the cells along each side, or a quarter of the points. They
  /// are about as large as this run's own, or larger.
  Errors mesh_errors{};
  Diagnostics warnings{};
  Columns scores{};  ///< the further columns of its history, such as test_risk
};

/// The folders of the two runs.
inline const std::vector<std::string> limit_folders{"pde/", "pde-coarse/"};

/// The case with the method, the box and the size that `run` would choose, and then made fine
/// enough to measure an ensemble of this width by. Empty if a signal came first. All ranks call it.
std::optional<Case> case_of_limit(const Case& problem, std::size_t width, const Job& job);

/// Throws InputError if either run could not start. All ranks call it.
void check_limit(const Case& problem, const StudyFolder& folder);

/// The case with what the folder's run of the limit has chosen. All ranks call it.
Case stored_limit(const Case& problem, const StudyFolder& folder);

/// Empty if the job had to stop first. All ranks call it.
std::optional<MeanFieldLimit> solve_limit(const Case& problem, const Job& job);

}  // namespace mirrorflow
