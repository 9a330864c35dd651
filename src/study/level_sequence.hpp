#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/chosen_keys.hpp"
#include "method/quantity.hpp"
#include "run/run_case.hpp"
#include "study/converge.hpp"
#include "study/convergence_table.hpp"
#include "study/study_folder.hpp"

namespace mirrorflow {

/// What `converge` asks of a method as it goes from coarse to fine. A level is known by its
/// `amount` of cells, points or substeps. All ranks call every function.
class LevelSequence {
 public:
  /// Solves a case in the level's folder, and hands its end to the function.
  using Solve = std::function<RunOutcome(const Case&, const std::function<void(const Solver&)>&)>;

  /// The levels have their sizes given, so `run_case` chooses at most their box.
  explicit LevelSequence(Case shared) : problem(with_size_given(std::move(shared))) {
    table.on_points = problem.scheme.on_points();
    for (const std::string& name : objectives(problem)) table.followed.push_back({name});
  }
  virtual ~LevelSequence() = default;

  /// Throws the InputError that any level would, asked for or stored, before anything is written.
  /// Returns the folders that it needs beside the levels'.
  virtual std::vector<std::string> check(const StudyFolder& folder) = 0;
  /// Any long work ahead of the first level. False if the job had to stop.
  virtual bool prepare() { return true; }
  /// Has a level solved, and enters it in the table if it finishes.
  virtual RunOutcome add_level(int amount, const Solve& solve) = 0;
  /// The amount to try next, since the table's uncertainty is not below the target. Throws
  /// InputError if no amount would do.
  virtual int next(double target) const = 0;
  /// What it has to add to the table's details and notices.
  virtual void report(Json& /*details*/, Diagnostics& /*notices*/) const {}

  std::string name_of(int amount) const {
    const char* refined = table.in_time ? "substeps-" : table.on_points ? "points-" : "cells-";
    return refined + std::to_string(amount);
  }

  Case problem;              ///< with what its levels share written in
  std::vector<int> amounts;  ///< of the levels, increasing
  ConvergenceTable table;
};

/// Both throw InputError.
std::unique_ptr<LevelSequence> mesh_levels(Case problem, const Refinement& refinement,
                                           const Job& job);
std::unique_ptr<LevelSequence> point_levels(Case problem, const Refinement& refinement,
                                            const Job& job);

}  // namespace mirrorflow
