// What a convergence study along the characteristics makes of its levels.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "mirrorflow/run.hpp"
#include "output/summary.hpp"

namespace mirrorflow {

struct PointLevel {
  long points = 0;
  Record last;
  std::map<std::string, double> errors;  ///< that its run states, with one for each quantity
  double seconds = 0;
};

/// The error of random points has no expansion to extrapolate, so the limit is the finest value.
struct PointTable {
  bool in_time = false;
  double order = 1;                       ///< at best, in the steps or in the points
  std::vector<std::string> quantities{};  ///< the risk, an energy or both
  std::vector<PointLevel> levels{};

  /// The finest level's stated error, or its change from the level before if their errors do not
  /// explain that.
  double uncertainty(const std::string& quantity) const;
  Diagnostics notices() const;
  std::string csv() const;
  std::string text() const;
  Json details() const;
};

}  // namespace mirrorflow
