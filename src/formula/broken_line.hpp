#pragma once

#include <optional>
#include <vector>

namespace mirrorflow {

class Formula;

/// A continuous, piecewise linear function.
struct BrokenLine {
  double at_zero = 0;
  std::vector<double> kinks;   ///< increasing
  std::vector<double> slopes;  ///< below each kink, and then above the last
};

/// Empty unless a formula in one variable is such a function, with at most 16 kinks.
std::optional<BrokenLine> broken_line_of(const Formula& formula);

}  // namespace mirrorflow
