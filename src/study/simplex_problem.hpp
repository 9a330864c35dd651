#pragma once

#include <Eigen/Core>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/message.hpp"

namespace mirrorflow {

/// Minimise f(x) = ‖Ax − b‖₁ over the simplex: x ≥ 0 with Σx = 1.
struct SimplexProblem {
  Eigen::MatrixXd matrix;
  Eigen::VectorXd target;
  std::optional<double> optimum;
  long iterations = 0;
  /// The problem file with every default and override filled in.
  std::string resolved;
  /// The rows and columns that were read from each file.
  std::vector<Message> notes;
  std::vector<std::filesystem::path> files;  ///< the tables that were read
};

/// Reads a problem file. Each override is KEY=VALUE. Throws InputError.
SimplexProblem load_simplex_problem(const std::filesystem::path& path,
                                    const std::vector<std::string>& overrides);

}  // namespace mirrorflow
