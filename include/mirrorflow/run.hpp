// Load a case, run it and watch it. A `Session` must be alive, and every rank makes the same call.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "mirrorflow/error.hpp"
#include "mirrorflow/model.hpp"
#include "mirrorflow/session.hpp"

namespace mirrorflow {

/// The state of a run at one time: a row of history.csv.
struct Record {
  double time = 0;
  long step = 0;
  double step_size = 0;  ///< of the step that led here
  double risk = 0;
  double energy = 0;  ///< the free energy
  double dissipation = 0;
  double entropy = 0;  ///< −∫ ρ log ρ
  double mass = 0;
  double min_density = 0;
  double boundary_mass = 0;        ///< in the cells along closed walls
  std::vector<double> mean;        ///< of θ
  std::vector<double> covariance;  ///< row by row; with more than three parameters, its diagonal
  long linear_iterations = 0;      ///< in the step that led here
  /// The columns that only some cases have, by name.
  std::vector<std::pair<std::string, double>> further_columns{};
};

struct RunOptions {
  std::filesystem::path output;        ///< the result folder; if empty, nothing is written
  std::vector<std::string> overrides;  ///< each KEY=VALUE, as for --set
  CustomParts parts;
  bool overwrite = false;
  bool resume = false;
  bool quiet = true;
  std::optional<double> max_wall_seconds;
  /// Called on every rank at the start and after every step.
  std::function<void(const Record&)> watch;
  std::string device = "cpu";  ///< as for --device
};

struct RunResult {
  bool finished = false;  ///< false if it stopped early, with a checkpoint
  Record last;
  std::vector<std::string> warnings;
  /// Bounds on the errors of `last`, by column. A NaN says that the run cannot vouch for the
  /// number.
  std::map<std::string, double> errors{};
};

/// Throws InputError or RunError, on every rank alike.
RunResult run(const std::filesystem::path& case_file, const RunOptions& options = {});

}  // namespace mirrorflow
