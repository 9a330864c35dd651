#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "run/run_case.hpp"
#include "study/converge.hpp"
#include "study/study_folder.hpp"

namespace mirrorflow {

/// What `converge` asks of a method as it goes from coarse to fine. A level is known by its
/// `amount` of cells, points or substeps. All ranks call every function.
class LevelSequence {
 public:
  virtual ~LevelSequence() = default;

  /// The case with what its levels share written in.
  virtual const Case& problem() const = 0;
  /// What is refined: "cells", "points" or "substeps".
  virtual std::string refines() const = 0;
  /// Throws the InputError that any level would, asked for or stored, before anything is written.
  /// Returns the folders that it needs beside the levels'.
  virtual std::vector<std::string> check(const StudyFolder& folder) = 0;
  /// Any long work ahead of the first level. False if the job had to stop.
  virtual bool prepare() { return true; }
  /// Runs a level in the folder of that name, and measures it if it finishes.
  virtual RunOutcome solve(int amount, const std::string& name) = 0;
  /// The amount to try next, or nothing if the target is met. Throws InputError if it cannot be.
  virtual std::optional<int> next(double target) const = 0;

  // Once a level has finished.
  virtual std::string csv() const = 0;
  virtual std::string text() const = 0;
  virtual Json details() const = 0;
  /// Why the study should not be relied on, if it should not.
  virtual Diagnostics notices() const = 0;
  virtual bool measures_density() const = 0;

  std::string name_of(int amount) const { return refines() + '-' + std::to_string(amount); }

  std::vector<int> amounts;  ///< of the levels, increasing
};

/// Both throw InputError.
std::unique_ptr<LevelSequence> mesh_levels(Case problem, const Refinement& refinement,
                                           const Job& job);
std::unique_ptr<LevelSequence> point_levels(Case problem, const Refinement& refinement,
                                            const Job& job);

}  // namespace mirrorflow
